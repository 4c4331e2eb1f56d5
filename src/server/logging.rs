//! Where the log goes, and how much of it.

use std::sync::Mutex;

use tracing::level_filters::LevelFilter;
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{Registry, reload};

use super::log_sinks::{LogFile, Syslog};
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
            let file = LogFile::open(path);
            BoxMakeWriter::new(Mutex::new(file.map_err(cannot(format!("open the log {path:?}")))?))
        }
    };
    let (level, control) = reload::Layer::new(filter(config.loglevel));
    let syslog =
        config.syslog_enabled.then(|| Syslog::open(&config.syslog_ident, config.syslog_facility));
    let syslog = syslog.transpose().map_err(cannot("use syslog-ident"))?;
    // Reporting a failed write would panic if standard error is closed too.
    let lines = || tracing_subscriber::fmt::layer().with_target(false).log_internal_errors(false);
    let to_syslog =
        syslog.map(|syslog| lines().without_time().with_level(false).with_writer(syslog));
    let sinks = lines().with_writer(writer).and_then(to_syslog);
    tracing_subscriber::registry().with(level).with(sinks).init();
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
