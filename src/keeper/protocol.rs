//! What the host and the keeper say over the lifeline. Both compile this file.

pub const MESSAGE_BYTES: usize = WORDS * 8;
const WORDS: usize = 7;

pub type Message = [u8; MESSAGE_BYTES];

/// The most descriptors that a request can have: 32 for the command, and 16 more.
pub const MAX_FDS: usize = 48;

/// A command to run. Its descriptors come with this message, and its sandbox's plan and then its strings in the
/// messages that follow. Without arguments there is no command: the keeper holds the sandbox open until it is stopped.
///
/// The strings each end with a NUL. They are a cgroup leaf's folder (or nothing), the program, its arguments and its
/// variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StartRequest {
    pub grace_ms: i64,
    /// The first descriptors are the command's. Then comes its directory, if it `has_cwd`. Then come those that the
    /// plan names. The rest are only held open until the tree is gone.
    pub command_fds: u8,
    pub has_cwd: bool,
    /// The command's descriptor 1 becomes its controlling terminal.
    pub has_terminal: bool,
    pub all_fds: u8,
    pub arguments: u32,
    pub variables: u32,
    pub text_bytes: u32,
    pub plan_bytes: u32,
    /// The command's user and group. One that is `u32::MAX` stays the keeper's.
    pub ids: [u32; 2],
}

/// From the host, about the running tree. A lifeline that closes means `Stop`, with SIGTERM and the request's grace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Sends `signal` to the whole tree, and SIGKILL after the grace. A later order can only shorten the grace.
    Stop { signal: i32, grace_ms: i64 },
    /// Signals the command alone.
    Signal(i32),
    /// Answered with `Obeyed`.
    Pause,
    /// Answered with `Obeyed`.
    Resume,
}

/// From the keeper.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    /// Sent by the command's own process, just before its exec: it may kill the keeper before that can say more.
    Forked {
        pid: i32,
    },
    /// Can overtake `Forked` under an emulator, whose vfork does not wait.
    Started {
        pid: i32,
    },
    NotStarted {
        step: Step,
        errno: i32,
    },
    /// The command has ended and others of its tree live on. Without others, only `Ended` is sent.
    Exited {
        wait_status: i32,
    },
    Obeyed,
    /// The tree is gone.
    Ended {
        wait_status: i32,
        killed: i32,
        usage: Usage,
    },
}

/// Where a start failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The system refuses something that the keeper itself needs.
    Keeper,
    Fork,
    Cgroup,
    Cwd,
    Account,
    Exec,
    /// At this action of the plan.
    Sandbox(u16),
}

impl Step {
    const PLAIN: [Self; 6] = [Self::Keeper, Self::Fork, Self::Cgroup, Self::Cwd, Self::Account, Self::Exec];

    fn encode(self) -> i32 {
        match self {
            Self::Sandbox(action) => action.into(),
            plain => (1..).zip(Self::PLAIN).find(|(_, step)| *step == plain).map_or(0, |(place, _)| -place),
        }
    }

    fn decode(code: i32) -> Option<Self> {
        u16::try_from(code)
            .ok()
            .map(Self::Sandbox)
            .or_else(|| Self::PLAIN.into_iter().find(|step| step.encode() == code))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub user_micros: i64,
    pub system_micros: i64,
    pub max_rss_bytes: i64,
}

impl Usage {
    pub fn add(&mut self, other: Self) {
        self.user_micros += other.user_micros;
        self.system_micros += other.system_micros;
        self.max_rss_bytes = self.max_rss_bytes.max(other.max_rss_bytes);
    }
}

impl StartRequest {
    /// No `Order` has it.
    const TAG: u8 = 5;

    pub fn encode(self) -> Message {
        let flags = i32::from_ne_bytes([self.command_fds, self.all_fds, self.has_cwd.into(), self.has_terminal.into()]);
        let ids = i64::from(self.ids[0].cast_signed()) << 32 | i64::from(self.ids[1]);
        let large = [self.grace_ms, self.arguments.into(), self.variables.into(), self.plan_bytes.into(), ids];
        pack(Self::TAG, flags, self.text_bytes.cast_signed(), &large)
    }

    pub fn decode(message: &Message) -> Option<Self> {
        let (Self::TAG, flags, text_bytes, [grace_ms, arguments, variables, plan_bytes, ids]) = unpack(message) else {
            return None;
        };
        let [command_fds, all_fds, has_cwd, has_terminal] = flags.to_ne_bytes();
        Some(Self {
            grace_ms,
            command_fds,
            has_cwd: has_cwd != 0,
            has_terminal: has_terminal != 0,
            all_fds,
            arguments: arguments.try_into().ok()?,
            variables: variables.try_into().ok()?,
            text_bytes: text_bytes.cast_unsigned(),
            plan_bytes: plan_bytes.try_into().ok()?,
            ids: [(ids >> 32 & 0xffff_ffff).try_into().ok()?, (ids & 0xffff_ffff).try_into().ok()?],
        })
    }
}

impl Order {
    pub fn encode(self) -> Message {
        match self {
            Self::Stop { signal, grace_ms } => pack(1, signal, 0, &[grace_ms]),
            Self::Signal(signal) => pack(2, signal, 0, &[]),
            Self::Pause => pack(3, 0, 0, &[]),
            Self::Resume => pack(4, 0, 0, &[]),
        }
    }

    pub fn decode(message: &Message) -> Option<Self> {
        let (tag, signal, _, [grace_ms, ..]) = unpack(message);
        Some(match tag {
            1 => Self::Stop { signal, grace_ms },
            2 => Self::Signal(signal),
            3 => Self::Pause,
            4 => Self::Resume,
            _ => return None,
        })
    }
}

impl Report {
    pub fn encode(self) -> Message {
        match self {
            Self::Forked { pid } => pack(1, pid, 0, &[]),
            Self::Started { pid } => pack(2, pid, 0, &[]),
            Self::NotStarted { step, errno } => pack(3, errno, step.encode(), &[]),
            Self::Exited { wait_status } => pack(4, wait_status, 0, &[]),
            Self::Obeyed => pack(5, 0, 0, &[]),
            Self::Ended { wait_status, killed, usage } => {
                pack(6, wait_status, killed, &[usage.user_micros, usage.system_micros, usage.max_rss_bytes])
            }
        }
    }

    pub fn decode(message: &Message) -> Option<Self> {
        let (tag, first, second, [user_micros, system_micros, max_rss_bytes, ..]) = unpack(message);
        let usage = Usage { user_micros, system_micros, max_rss_bytes };
        Some(match tag {
            1 => Self::Forked { pid: first },
            2 => Self::Started { pid: first },
            3 => Self::NotStarted { step: Step::decode(second)?, errno: first },
            4 => Self::Exited { wait_status: first },
            5 => Self::Obeyed,
            6 => Self::Ended { wait_status: first, killed: second, usage },
            _ => return None,
        })
    }
}

/// A tag, two small numbers and up to five large ones.
fn pack(tag: u8, first: i32, second: i32, large: &[i64]) -> Message {
    let mut message = [0; MESSAGE_BYTES];
    message[0] = tag;
    message[8..12].copy_from_slice(&first.to_ne_bytes());
    message[12..16].copy_from_slice(&second.to_ne_bytes());
    for (word, number) in message[16..].as_chunks_mut().0.iter_mut().zip(large) {
        *word = number.to_ne_bytes();
    }
    message
}

fn unpack(message: &Message) -> (u8, i32, i32, [i64; 5]) {
    let small = |index: usize| i32::from_ne_bytes(message.as_chunks().0[index]);
    let large = |index: usize| i64::from_ne_bytes(message.as_chunks().0[index]);
    (message[0], small(2), small(3), [large(2), large(3), large(4), large(5), large(6)])
}
