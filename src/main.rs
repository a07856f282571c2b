//! The `dpm3d` command.

fn main() -> std::process::ExitCode {
    // Without a desktop, Mesa's layer for ordering adapters prints errors. The library orders them itself.
    if std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    dpm3d::cli::run(std::env::args_os()).into()
}
