//! The `retrim` command.

fn main() -> std::process::ExitCode {
    let itself = std::env::current_exe().map_or("retrim".into(), Into::into);
    retrim::main(std::env::args_os(), vec![itself]).into()
}
