//! The subcommands of `ACL` that only report.

use crate::commands::prelude::*;
use crate::engine::acl::{AclError, Entry, Selector, category};
use crate::engine::quoted;
use crate::resp::Stored;

pub fn optional_argument<'a>(args: &Args<'a>) -> CmdResult<Option<&'a [u8]>> {
    if args.len() > 3 { Err(CmdError::misuse("ACL", args)) } else { Ok(args.get(2)) }
}

pub fn cat(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let mut names = Vec::new();
    if let Some(name) = optional_argument(args)? {
        let category = category(name).ok_or_else(|| AclError::UnknownCategory(quoted(name)))?;
        let commands = cx.engine.commands.original().with_subcommands();
        let members = commands.filter(|command| command.acl.intersects(category));
        names.extend(members.map(|command| command.full_name.clone()));
    } else {
        names.extend(Acl::all().iter_names().map(|(name, _)| name.to_ascii_lowercase()));
    }
    cx.reply.bulks(names.iter());
    Ok(())
}

pub fn whoami(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.bulk(&cx.engine.clients[cx.slot].login.user().name);
    Ok(())
}

pub fn users(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.bulks(cx.engine.access.users().map(|user| &user.name));
    Ok(())
}

pub fn list(cx: &mut ServerCx<'_>, _: &Args<'_>) -> CmdResult {
    cx.reply.bulks(cx.engine.access.describe_users().map(|words| words.join(&b' ')));
    Ok(())
}

pub fn getuser(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let reply = &mut *cx.reply;
    let Some(user) = cx.engine.access.user(&args[2]) else {
        reply.null();
        return Ok(());
    };
    reply.map(6);
    reply.bulk(b"flags");
    let flags = user.flags();
    reply.set(flags.len());
    flags.iter().for_each(|flag| reply.bulk(flag.as_bytes()));
    reply.bulk(b"passwords");
    reply.bulks(user.password_hashes());
    reply_selector(&user.root, reply);
    reply.bulk(b"selectors");
    reply.array(user.selectors.len());
    for selector in &user.selectors {
        reply.map(3);
        reply_selector(selector, reply);
    }
    Ok(())
}

fn reply_selector(selector: &Selector, reply: &mut Output) {
    for (name, rules) in [
        ("commands", selector.command_rules()),
        ("keys", selector.key_rules()),
        ("channels", selector.channel_rules()),
    ] {
        reply.bulk(name.as_bytes());
        reply.bulk(&rules.join(&b' '));
    }
}

pub fn dryrun(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let user = cx.engine.access.user(&args[2]);
    let user = user.ok_or_else(|| AclError::UnknownUser(quoted(&args[2])))?;
    let subject = Stored::of(args.words_from(3));
    let subject = Args(subject.batch().request(0));
    let command = cx.engine.commands.resolve(&subject);
    let command = command.ok_or_else(|| AclError::UnknownCommand(quoted(&args[3])))?;
    if !command.row.arity.allows(subject.len()) {
        return Err(CmdError::Arity(&command.full_name));
    }
    match user.check(command, &subject) {
        Ok(()) => cx.reply.ok(),
        Err(denial) => cx.reply.bulk(denial.explain(user, command, &subject).as_bytes()),
    }
    Ok(())
}

pub fn log(cx: &mut ServerCx<'_>, args: &Args<'_>) -> CmdResult {
    let (now, entries) = (cx.engine.now_us() / 1000, &mut cx.engine.access.log.entries);
    let count = match optional_argument(args)? {
        Some(word) if word.eq_ignore_ascii_case(b"reset") => {
            entries.clear();
            cx.reply.ok();
            return Ok(());
        }
        Some(_) => usize::try_from(args.int(2)?).unwrap_or(0),
        None => 10,
    };
    cx.reply.array(count.min(entries.len()));
    entries.iter().take(count).for_each(|entry| reply_entry(entry, now, cx.reply));
    Ok(())
}

fn reply_entry(entry: &Entry, now: i64, reply: &mut Output) {
    let refusal = &entry.refusal;
    reply.map(10);
    reply.bulk(b"count");
    reply.int(entry.count as i64);
    for (name, text) in [
        ("reason", refusal.reason.name().as_bytes()),
        ("context", refusal.context.as_bytes()),
        ("object", &refusal.object),
        ("username", &refusal.user),
    ] {
        reply.bulk(name.as_bytes());
        reply.bulk(text);
    }
    reply.bulk(b"age-seconds");
    reply.double((now - entry.updated) as f64 / 1000.0);
    reply.bulk(b"client-info");
    reply.bulk(entry.client.as_bytes());
    for (name, number) in [
        ("entry-id", entry.id as i64),
        ("timestamp-created", entry.created),
        ("timestamp-last-updated", entry.updated),
    ] {
        reply.bulk(name.as_bytes());
        reply.int(number);
    }
}
