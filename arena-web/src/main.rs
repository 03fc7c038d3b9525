//! The `arena` command.

fn main() -> std::process::ExitCode {
    arena_web::cli::main()
}
