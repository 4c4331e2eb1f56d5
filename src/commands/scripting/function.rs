//! `FCALL` and `FUNCTION`.

use std::rc::Rc;

use bytes::Bytes;

use super::run::{self, busy_error, key_count};
use super::{KILL_TIPS, forswears_writes, is_flush_mode, reading, scripting, writing};
use crate::commands::docs::help;
use crate::commands::prelude::*;
use crate::commands::{Engine, Services};
use crate::engine::{ScriptError, quoted};
use crate::persistence::rdb::{self, LibrariesError};
use crate::scripting::{Allowance, Catalog, Kind, Library, Script, ScriptFlags, library_header};
use crate::text::glob::Pattern;

const CALL: &str = "function numkeys:int [key...] [arg...]";

pub const COMMANDS: &[Command] =
    &[
        writing(Command::server("fcall", AtLeast(3), fcall::<false>))
            .only_reads_if(only_reads)
            .docs("7.0.0", CALL, "Run a library's function with nothing in between its commands."),
        reading(Command::server("fcall_ro", AtLeast(3), fcall::<true>)).docs(
            "7.0.0",
            CALL,
            "Run a function that is flagged no-writes.",
        ),
        Command::container("function", SUBCOMMANDS).docs("7.0.0", "", "Manage function libraries."),
    ];

const fn changing(row: Command) -> Command {
    scripting(row).flags(&[Flags::WRITE]).tips(tips::EVERY_SHARD)
}

const SUBCOMMANDS: &[Command] = &[
    changing(Command::server("load", AtLeast(3), load)).flags(&[Flags::DENYOOM]).docs(
        "7.0.0",
        "[REPLACE] function-code",
        "Add a library, which is saved with the data.",
    ),
    changing(Command::server("delete", Exactly(3), delete)).docs(
        "7.0.0",
        "library-name",
        "Remove a library and its functions.",
    ),
    changing(Command::server("flush", AtLeast(2), flush)).docs(
        "7.0.0",
        "[ASYNC | SYNC]",
        "Remove every library.",
    ),
    scripting(Command::server("list", AtLeast(2), list)).tips(tips::UNORDERED).docs(
        "7.0.0",
        "[LIBRARYNAME=library-name-pattern] [WITHCODE]",
        "Describe the libraries and their functions.",
    ),
    scripting(Command::server("stats", Exactly(2), stats))
        .flags(&[Flags::ALLOW_BUSY])
        .tips(tips::REPORT_BY_SHARD)
        .docs("7.0.0", "", "Show the running function, and count libraries and functions."),
    scripting(Command::server("kill", Exactly(2), |cx, _| run::kill(cx, Kind::Function)))
        .flags(&[Flags::ALLOW_BUSY])
        .tips(KILL_TIPS)
        .docs("7.0.0", "", "Stop the running function, unless it has written."),
    scripting(Command::server("dump", Exactly(2), dump)).docs(
        "7.0.0",
        "",
        "Serialize every library for FUNCTION RESTORE, here or on Redis or Valkey.",
    ),
    changing(Command::server("restore", AtLeast(3), restore)).flags(&[Flags::DENYOOM]).docs(
        "7.0.0",
        "serialized-value [FLUSH | APPEND | REPLACE]",
        "Add the libraries that FUNCTION DUMP serialized, all or none.",
    ),
    help("7.0.0").acl(Acl::SCRIPTING),
];

/// The compiled form of the keyspace's libraries.
#[inline]
fn catalog(engine: &mut Engine) -> &mut Catalog {
    let Services { scripting, host, .. } = &mut engine.services;
    scripting.follow(engine.keyspace.libraries(), &|| host.steady_us());
    &mut scripting.catalog
}

/// Records that the catalog has had the same changes as the keyspace.
fn note_in_step(engine: &mut Engine) {
    engine.services.scripting.followed = engine.keyspace.libraries().version();
}

fn compile(cx: &mut ServerCx<'_>, source: Bytes) -> CmdResult<Rc<Library>> {
    let allowance =
        if cx.client().login.is_internal() { Allowance::ACCEPTED } else { Allowance::NEW };
    let Services { scripting, host, .. } = &mut cx.engine.services;
    scripting.library(source, allowance, &|| host.steady_us())
}

fn fcall<const READ_ONLY: bool>(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let Some(function) = catalog(cx.engine).function(&args[1]) else {
        return Err(ScriptError::NoSuchFunction.into());
    };
    let keys = key_count(args, ScriptError::BadKeyCount.into())?;
    run::start(cx, args, Kind::Function, function, keys, READ_ONLY)
}

fn only_reads(engine: &mut Engine, args: &Args<'_>) -> bool {
    catalog(engine).function(&args[1]).is_some_and(|it| forswears_writes(it.flags))
}

fn load(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let (source, mut options) =
        (args.word(args.len() - 1), args.words_from(2).take(args.len() - 3));
    if let Some(unknown) = options.find(|word| !word.eq_ignore_ascii_case(b"REPLACE")) {
        return Err(ScriptError::UnknownLoadOption(quoted(unknown)).into());
    }
    let ((name, _), replaces) = (library_header(source)?, args.len() > 3);
    if catalog(cx.engine).library(&name).is_some() && !replaces {
        return Err(ScriptError::LibraryExists(format!("'{}'", quoted(&name)).into()).into());
    }
    let library = compile(cx, Bytes::copy_from_slice(source))?;
    catalog(cx.engine).put(Rc::clone(&library))?;
    cx.engine.keyspace.put_library(&name, library.source.clone());
    note_in_step(cx.engine);
    cx.reply.bulk(&name);
    Ok(())
}

fn delete(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    catalog(cx.engine).remove(&args[2]).ok_or(ScriptError::NoSuchLibrary)?;
    cx.engine.keyspace.remove_library(&args[2]);
    note_in_step(cx.engine);
    cx.reply.ok();
    Ok(())
}

fn flush(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if args.len() > 3 {
        return Err(CmdError::misuse("FUNCTION", args));
    } else if !is_flush_mode(args) {
        return Err(ScriptError::BadFunctionFlush.into());
    }
    cx.engine.services.scripting.flush(Kind::Function);
    cx.engine.keyspace.clear_libraries();
    note_in_step(cx.engine);
    cx.reply.ok();
    Ok(())
}

fn list(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let (mut options, mut pattern, mut with_code) = (args.options(2), None, false);
    while let Some(option) = options.keyword() {
        match &*option {
            b"WITHCODE" if !with_code => with_code = true,
            b"LIBRARYNAME" if pattern.is_none() => {
                let text = options.value().map_err(|_| ScriptError::NoLibraryPattern)?;
                pattern = Some(Pattern::ignoring_case(text)?);
            }
            _ => return Err(ScriptError::UnknownListArgument(quoted(options.last())).into()),
        }
    }
    let is_wanted = |name| pattern.as_ref().is_none_or(|pattern| pattern.matches(name));
    let libraries = catalog(cx.engine).libraries();
    let libraries: Vec<_> = libraries.filter(|library| is_wanted(&library.name)).collect();
    let reply = &mut *cx.reply;
    reply.array(libraries.len());
    for library in libraries {
        reply.map(3 + usize::from(with_code));
        for word in [b"library_name", &library.name[..], b"engine", b"LUA", b"functions"] {
            reply.bulk(word);
        }
        reply.array(library.functions.len());
        library.functions.iter().for_each(|function| describe(function, reply));
        if with_code {
            reply.bulk(b"library_code");
            reply.bulk(&library.source);
        }
    }
    Ok(())
}

fn describe(function: &Script, reply: &mut Output) {
    reply.map(3);
    [b"name", &function.name[..], b"description"].into_iter().for_each(|word| reply.bulk(word));
    reply.bulk_or_null(function.description.as_deref());
    reply.bulk(b"flags");
    let has = |flag| function.flags.is_some_and(|flags| flags.contains(flag));
    let flags = ScriptFlags::named().filter(|(_, flag)| has(*flag));
    reply.set(flags.clone().count());
    flags.for_each(|(name, _)| reply.status(&name));
}

fn stats(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    let (reply, services) = (&mut *cx.reply, &cx.engine.services);
    reply.map(2);
    reply.bulk(b"running_script");
    match &services.busy_script {
        None => reply.null(),
        Some(busy) if busy.kind == Kind::Eval => return Err(busy_error(busy.kind)),
        Some(busy) => {
            reply.map(3);
            [b"name", &busy.script.name[..], b"command"]
                .into_iter()
                .for_each(|word| reply.bulk(word));
            reply.bulks(busy.command.iter());
            reply.bulk(b"duration_ms");
            reply.int((services.host.steady_us() - busy.started_us) / 1000);
        }
    }
    let catalog = catalog(cx.engine);
    reply.bulk(b"engines");
    reply.map(1);
    reply.bulk(b"LUA");
    reply.map(2);
    reply.bulk(b"libraries_count");
    reply.count(catalog.libraries().len());
    reply.bulk(b"functions_count");
    reply.count(catalog.function_count());
    Ok(())
}

fn dump(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.bulk(&rdb::dump_libraries(
        cx.engine.keyspace.libraries(),
        cx.engine.config().rdbcompression,
    ));
    Ok(())
}

fn restore(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    if args.len() > 4 {
        return Err(CmdError::misuse("FUNCTION", args));
    }
    let (flushes, replaces) = match args.options(3).keyword().as_deref() {
        None | Some(b"APPEND") => (false, false),
        Some(b"REPLACE") => (false, true),
        Some(b"FLUSH") => (true, false),
        Some(_) => return Err(ScriptError::BadRestorePolicy.into()),
    };
    let sources = rdb::undump_libraries(&args[2], cx.engine.config().proto_max_bulk_len).map_err(
        |error| match error {
            LibrariesError::Footer => CmdError::BadPayloadFooter,
            LibrariesError::Prerelease => ScriptError::PrereleaseLibrary.into(),
            LibrariesError::NotLibrary => ScriptError::NotLibrary.into(),
            LibrariesError::Damaged => ScriptError::DamagedLibrary.into(),
        },
    )?;
    // Catching up later would drop the interpreter that the new libraries are compiled in.
    catalog(cx.engine);
    let mut incoming = Catalog::default();
    for source in sources {
        let library = compile(cx, source)?;
        if incoming.library(&library.name).is_some() {
            return Err(
                ScriptError::LibraryExists(format!("'{}'", quoted(&library.name)).into()).into()
            );
        }
        incoming.put(library)?;
    }
    let known = catalog(cx.engine);
    if flushes {
        *known = Catalog::default();
    } else if !replaces
        && let Some(taken) = incoming.libraries().find(|new| known.library(&new.name).is_some())
    {
        return Err(ScriptError::LibraryExists(quoted(&taken.name)).into());
    }
    known.put_all(&incoming)?;
    if flushes {
        cx.engine.keyspace.clear_libraries();
    }
    for library in incoming.libraries() {
        cx.engine.keyspace.put_library(&library.name, library.source.clone());
    }
    note_in_step(cx.engine);
    if !rdb::is_portable(&args[2]) {
        cx.engine.replayer.also(|replay| {
            let payload = rdb::with_portable_footer(&args[2]);
            replay.words([&b"FUNCTION"[..], b"RESTORE", &payload]).words(args.words_from(3))
        });
    }
    cx.reply.ok();
    Ok(())
}
