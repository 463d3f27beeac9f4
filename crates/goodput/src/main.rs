fn main() -> std::process::ExitCode {
    goodput::main()
}
