//! Where the log goes, and how much of it.

use std::fs::File;
use std::sync::Mutex;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, reload};

use super::{StartError, cannot};
use crate::config::{Config, LogLevel};

pub struct LogControl(reload::Handle<LevelFilter, Registry>);

impl LogControl {
    pub fn set_level(&self, level: LogLevel) {
        self.0.reload(filter(level)).expect("the subscriber lives as long as the process");
    }
}

pub fn start(config: &Config) -> Result<LogControl, StartError> {
    let writer = match &config.logfile {
        None => BoxMakeWriter::new(std::io::stdout),
        Some(path) => {
            let file = File::options().create(true).append(true).open(path);
            BoxMakeWriter::new(Mutex::new(file.map_err(cannot(format!("open the log {path:?}")))?))
        }
    };
    let (level, control) = reload::Layer::new(filter(config.loglevel));
    // Reporting a failed write would panic if standard error is closed too.
    let lines = tracing_subscriber::fmt::layer().with_target(false).log_internal_errors(false);
    tracing_subscriber::registry().with(level).with(lines.with_writer(writer)).init();
    Ok(LogControl(control))
}

fn filter(level: LogLevel) -> LevelFilter {
    match level {
        LogLevel::Debug => LevelFilter::TRACE,
        LogLevel::Verbose => LevelFilter::DEBUG,
        LogLevel::Notice => LevelFilter::INFO,
        LogLevel::Warning => LevelFilter::WARN,
        LogLevel::Nothing => LevelFilter::OFF,
    }
}
