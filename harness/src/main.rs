fn main() -> std::process::ExitCode {
    stdfuzz::cli::main()
}
