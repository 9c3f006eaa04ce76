//! The `pipescript` command.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    pipescript::cli::main(std::env::args_os(), Default::default()).into()
}
