mod asking;
mod reading;
