//! The `ruddle` program.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use ruddle::tools::Tool;

#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

/// Two seconds are enough for churn to reuse freed pages. jemalloc's default keeps them for ten.
// SAFETY: jemalloc declares this symbol, for programs to define, as a pointer to a C string.
#[unsafe(export_name = "_rjem_malloc_conf")]
#[allow(unsafe_code)]
#[used]
static ALLOCATOR_OPTIONS: &[u8; 20] = b"dirty_decay_ms:2000\0";

/// A Redis-compatible in-memory server.
#[derive(Parser)]
#[command(
    version,
    disable_version_flag = true,
    disable_help_subcommand = true,
    args_conflicts_with_subcommands = true,
    override_usage = "ruddle [redis.conf | -] [--name value ...]\n       ruddle <COMMAND> ...",
    after_help = "Examples:\n  ruddle\n  ruddle --port 7777 --bind 127.0.0.1 ::1\n  \
                  ruddle /etc/redis/redis.conf --loglevel verbose"
)]
struct Cli {
    #[command(subcommand)]
    tool: Option<Tool>,

    /// A config file (`-` for standard input), then settings that override it
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    settings: Vec<OsString>,

    /// Print version
    #[arg(short, long, action = clap::ArgAction::Version)]
    version: (),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse() {
        Cli { tool: Some(tool), .. } => tool.run().map_err(Into::into),
        Cli { settings, .. } => serve(&settings),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("ruddle: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(settings: &[OsString]) -> Result<(), Box<dyn std::error::Error>> {
    Ok(ruddle::server::run(ruddle::config::load(settings)?)?)
}
