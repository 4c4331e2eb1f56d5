//! `CONFIG`.

use crate::cluster::member::{self, Member};
use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::config::{Config, SetError, Users};
use crate::engine::{Gate, Secrets};
use crate::text::glob::Pattern;
use crate::{config, persistence, replication};

pub const COMMANDS: &[Command] =
    &[Command::container("config", SUBCOMMANDS).docs("2.0.0", "", "Read and change parameters.")];

const SUBCOMMANDS: &[Command] = &[
    Command::server("get", AtLeast(3), get).flags(RESTRICTED).flags(WITHOUT_DATA).docs(
        "2.0.0",
        "parameter...",
        "Read the parameters that have these names or match these globs.",
    ),
    Command::server("set", AtLeast(4), set)
        .secrets(Secrets::ParameterValues)
        .flags(RESTRICTED)
        .flags(WITHOUT_DATA)
        .tips(tips::EVERY_NODE)
        .docs("2.0.0", "(parameter value)...", "Change parameters: all of them, or none."),
    Command::server("rewrite", Exactly(2), rewrite)
        .flags(RESTRICTED)
        .flags(WITHOUT_DATA)
        .tips(tips::EVERY_NODE)
        .docs("2.8.0", "", "Edit the config file to match the running configuration."),
    Command::server("resetstat", Exactly(2), resetstat)
        .flags(RESTRICTED)
        .flags(WITHOUT_DATA)
        .tips(tips::EVERY_NODE)
        .docs("2.0.0", "", "Start the counters of INFO again from zero."),
    help("5.0.0"),
];

fn get(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut unasked: Vec<_> = cx.engine.config().parameters().collect();
    let mut found = Vec::new();
    for word in args.words_from(2) {
        if memchr::memchr3(b'*', b'?', b'[', word).is_some() {
            let pattern = Pattern::ignoring_case(word)?;
            let matching = unasked.extract_if(.., |(name, _)| pattern.matches(name.as_bytes()));
            found.extend(matching.map(|(name, value)| (name.as_bytes(), value)));
        } else {
            // A plain name comes back as the client spelled it.
            let named =
                unasked.extract_if(.., |(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
            found.extend(named.map(|(_, value)| (word, value)));
        }
    }
    cx.reply.map(found.len());
    for (name, value) in found {
        cx.reply.bulk(name);
        cx.reply.bulk(&value);
    }
    Ok(())
}

fn set(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if !args.len().is_multiple_of(2) {
        return Err(CmdError::Syntax);
    }
    let pairs: Vec<_> = (2..args.len()).step_by(2).map(|at| (&args[at], &args[at + 1])).collect();
    let is_local = cx.client().peer.is_local;
    let (config, changed) = cx.engine.config().with_changes(&pairs, is_local).map_err(Box::new)?;
    if *cx.engine.gate() == Gate::Loading && changed.contains(&"appendonly") {
        return Err(CmdError::Loading);
    }
    // Inside a transaction, `appendonly no` has yet to close the log.
    if cx.engine.is_atomic()
        && cx.engine.services.persistence.is_logging()
        && let Some(&name) = changed.iter().find(|name| ["dir", "dbfilename"].contains(name))
    {
        let reason = "the log stays on until this transaction ends".into();
        return Err(Box::new(SetError::Refused { name: name.into(), reason }).into());
    }
    if changed.contains(&"maxclients")
        && let fitting = cx.engine.services.host.fit_clients(&config)
        && fitting < config.maxclients
    {
        let reason = format!(
            "The operating system is not able to handle the specified number of clients, try with {fitting}"
        );
        return Err(Box::new(SetError::Refused { name: "maxclients".into(), reason }).into());
    }
    if let (Some(reason), Some(name)) = (config.cluster_conflict(), changed.first()) {
        return Err(
            Box::new(SetError::Refused { name: (*name).into(), reason: reason.into() }).into()
        );
    }
    // This acts at once, so nothing after it may fail.
    let named: Vec<_> = pairs.iter().filter_map(|(name, _)| Config::main_name(name)).collect();
    cx.engine.services.host.apply(&config, &named).map_err(Box::new)?;
    cx.engine.reconfigure(config, changed);
    let (mut core, services) = cx.engine.split();
    services.persistence.follow_config(&mut core);
    persistence::publish(cx.engine);
    replication::change(cx.engine, |_, _| ());
    member::with(cx.engine, Member::follow_config);
    cx.reply.ok();
    Ok(())
}

fn rewrite(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let engine = &*cx.engine;
    let path = engine.services.config_file.as_ref().ok_or(CmdError::NoConfigFile)?;
    let has_own_file = engine.config().aclfile.is_some();
    let users = Users {
        wanted: if has_own_file { Vec::new() } else { engine.users_to_declare() },
        is_current: &|words| engine.is_user_as_declared(words),
    };
    config::rewrite(path, engine.config(), &users).map_err(|error| {
        tracing::warn!("cannot rewrite {path:?}: {error}");
        CmdError::ConfigNotRewritten(error.to_string().into())
    })?;
    tracing::info!("rewrote {path:?}");
    cx.reply.ok();
    Ok(())
}

fn resetstat(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.engine.stats = Default::default();
    cx.engine.services.replication.counts = Default::default();
    member::with(cx.engine, |member, _| member.cluster.reset_counters());
    cx.engine.keyspace.stats = Default::default();
    cx.engine.services.host.reset_lazy_frees();
    cx.reply.ok();
    Ok(())
}
