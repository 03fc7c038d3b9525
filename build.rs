//! Migrations and static files are embedded, so adding one must rebuild the crate.

fn main() {
    println!("cargo::rerun-if-changed=migrations");
    println!("cargo::rerun-if-changed=static");
}
