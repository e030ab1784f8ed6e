//! The reads and writes that everything is built from, and their Redis commands.

use redis::{Arg, Cmd, Value};

/// The most bytes to send as one value. Redis hangs up on more than its `proto-max-bulk-len`, which is
/// at least twice this.
pub const LONGEST_VALUE: usize = 512 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Read {
    Get(String),
    /// A string's length.
    Length(String),
    /// A string's first bytes.
    Start(String, usize),
    /// A hash's fields and values, in turn.
    Hash(String),
    Field(String, String),
    Set(String),
    /// All members, in order of score.
    SortedSet(String),
    /// The same, with each member followed by its score.
    Scores(String),
    /// At most so many members, by score from the first number to the second, which may be lower.
    Range(String, [i64; 2], usize),
    /// The id of a stream's newest entry up to a time in milliseconds.
    LastEntry(String, i64),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Found {
    #[default]
    Missing,
    Bytes(Vec<u8>),
    Length(usize),
    List(Vec<Vec<u8>>),
    /// The key has another type.
    WrongType,
}

#[derive(Clone, Debug)]
pub enum Write {
    Set(String, Vec<u8>),
    Append(String, Vec<u8>),
    Delete(String),
    SetAdd(String, String),
    SetRemove(String, String),
    HashSet(String, String, Vec<u8>),
    HashAdd(String, String, i64),
    HashRemove(String, Vec<String>),
    /// With score 0.
    SortedAdd(String, Vec<String>),
    /// One member, after its score. Redis keeps a score exactly up to 2^53.
    ScoredAdd(String, i64, Vec<u8>),
    SortedRemove(String, Vec<u8>),
    Publish(String, String),
    StreamAdd(String, String),
    /// Drops the entries before a time in milliseconds.
    StreamTrim(String, i64),
}

impl Read {
    pub fn key(&self) -> &str {
        match self {
            Read::Get(key)
            | Read::Length(key)
            | Read::Start(key, _)
            | Read::Hash(key)
            | Read::Field(key, _)
            | Read::Set(key)
            | Read::SortedSet(key)
            | Read::Scores(key)
            | Read::Range(key, ..)
            | Read::LastEntry(key, _) => key,
        }
    }

    pub fn command(&self) -> Cmd {
        let mut command = Cmd::with_capacity(2, self.key().len() + 16);
        match self {
            Read::Get(key) => command.arg("GET").arg(key),
            Read::Length(key) => command.arg("STRLEN").arg(key),
            Read::Start(key, length) => command.arg("GETRANGE").arg(key).arg(0).arg(length - 1),
            Read::Hash(key) => command.arg("HGETALL").arg(key),
            Read::Field(key, field) => command.arg("HGET").arg(key).arg(field),
            Read::Set(key) => command.arg("SMEMBERS").arg(key),
            Read::SortedSet(key) => command.arg("ZRANGE").arg(key).arg(0).arg(-1),
            Read::Scores(key) => command.arg("ZRANGE").arg(key).arg(0).arg(-1).arg("WITHSCORES"),
            Read::Range(key, [from, to], most) => {
                let order = if from > to { &["BYSCORE", "REV"][..] } else { &["BYSCORE"] };
                command.arg("ZRANGE").arg(key).arg(from).arg(to).arg(order).arg("LIMIT").arg(0).arg(*most as i64)
            }
            Read::LastEntry(key, until) => command.arg("XREVRANGE").arg(key).arg(until).arg("-").arg("COUNT").arg(1),
        };
        command
    }
}

impl Found {
    pub fn of(value: Value) -> Found {
        match value {
            Value::BulkString(bytes) => Found::Bytes(bytes),
            Value::Int(length) => Found::Length(length as usize),
            Value::ServerError(_) => Found::WrongType,
            Value::Array(items) | Value::Set(items) => Found::List(items.into_iter().map(first_bytes).collect()),
            Value::Map(pairs) => Found::List(pairs.into_iter().flat_map(<[Value; 2]>::from).map(first_bytes).collect()),
            _ => Found::Missing,
        }
    }

    /// A missing string is an empty one. `None` stands for a key of another type.
    pub fn bytes(self) -> Option<Vec<u8>> {
        match self {
            Found::Missing => Some(Vec::new()),
            Found::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// A string's length, or that of the part which was read. `None` stands for a key of another type.
    pub fn length(&self) -> Option<usize> {
        match self {
            Found::Missing => Some(0),
            Found::Bytes(bytes) => Some(bytes.len()),
            Found::Length(length) => Some(*length),
            _ => None,
        }
    }

    pub fn text(self) -> Option<String> {
        String::from_utf8(self.bytes()?).ok()
    }

    /// The members of a set or a sorted set. A missing one is an empty one.
    pub fn members(self) -> Option<Vec<Vec<u8>>> {
        match self {
            Found::Missing => Some(Vec::new()),
            Found::List(items) => Some(items),
            _ => None,
        }
    }

    /// The same as text.
    pub fn list(self) -> Option<Vec<String>> {
        Some(self.members()?.iter().map(|item| String::from_utf8_lossy(item).into_owned()).collect())
    }

    /// The fields and values of a hash.
    pub fn pairs(self) -> Option<Vec<(String, String)>> {
        let mut items = self.list()?.into_iter();
        Some(std::iter::from_fn(|| items.next().zip(items.next())).collect())
    }
}

/// An item's bytes, or a stream entry's id.
fn first_bytes(item: Value) -> Vec<u8> {
    match item {
        Value::BulkString(bytes) => bytes,
        Value::Array(parts) => parts.into_iter().next().map(first_bytes).unwrap_or_default(),
        _ => Vec::new(),
    }
}

/// A command's name and its arguments.
pub(super) fn words(command: &Cmd) -> Vec<Vec<u8>> {
    command.args_iter().filter_map(|word| if let Arg::Simple(word) = word { Some(word.into()) } else { None }).collect()
}

impl Write {
    /// Sets a string, or deletes it if nothing is left.
    pub fn replace(key: String, value: Vec<u8>) -> Write {
        if value.is_empty() { Write::Delete(key) } else { Write::Set(key, value) }
    }

    pub fn key(&self) -> &str {
        match self {
            Write::Set(key, _)
            | Write::Append(key, _)
            | Write::Delete(key)
            | Write::SetAdd(key, _)
            | Write::SetRemove(key, _)
            | Write::HashSet(key, ..)
            | Write::HashAdd(key, ..)
            | Write::HashRemove(key, _)
            | Write::SortedAdd(key, _)
            | Write::ScoredAdd(key, ..)
            | Write::SortedRemove(key, _)
            | Write::Publish(key, _)
            | Write::StreamAdd(key, _)
            | Write::StreamTrim(key, _) => key,
        }
    }

    pub fn command(&self) -> Cmd {
        let value = match self {
            Write::Set(_, value) | Write::Append(_, value) | Write::SortedRemove(_, value) => value.len(),
            Write::ScoredAdd(.., member) => 20 + member.len(),
            _ => 48,
        };
        let mut command = Cmd::with_capacity(4, 8 + self.key().len() + value);
        match self {
            Write::Set(key, value) => command.arg("SET").arg(key).arg(value),
            Write::Append(key, value) => command.arg("APPEND").arg(key).arg(value),
            Write::Delete(key) => command.arg("DEL").arg(key),
            Write::SetAdd(key, member) => command.arg("SADD").arg(key).arg(member),
            Write::SetRemove(key, member) => command.arg("SREM").arg(key).arg(member),
            Write::HashSet(key, field, value) => command.arg("HSET").arg(key).arg(field).arg(value),
            Write::HashAdd(key, field, count) => command.arg("HINCRBY").arg(key).arg(field).arg(count),
            Write::HashRemove(key, fields) => command.arg("HDEL").arg(key).arg(fields),
            Write::SortedAdd(key, members) => {
                members.iter().fold(command.arg("ZADD").arg(key), |command, member| command.arg(0).arg(member))
            }
            Write::ScoredAdd(key, score, member) => command.arg("ZADD").arg(key).arg(score).arg(member),
            Write::SortedRemove(key, member) => command.arg("ZREM").arg(key).arg(member),
            Write::Publish(channel, event) => command.arg("PUBLISH").arg(channel).arg(event),
            Write::StreamAdd(key, event) => command.arg("XADD").arg(key).arg("*").arg("json").arg(event),
            Write::StreamTrim(key, from) => command.arg("XTRIM").arg(key).arg("MINID").arg(from),
        };
        command
    }
}
