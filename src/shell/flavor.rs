//! Which shell a program is. Its name does not tell: `sh` is dash on Debian, and bash 3.2 on macOS.

/// Prints what `Flavor::from_answer` reads.
pub const QUESTION: &str = r#"echo "bash=${BASH_VERSION-} zsh=${ZSH_VERSION-}""#;

/// These would falsify the answer, or run a file.
pub const MISLEADING_VARIABLES: [&str; 3] = ["BASH_VERSION", "ZSH_VERSION", "BASH_ENV"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavor {
    /// It cannot list its functions.
    Posix,
    Bash,
    /// Before version 4.
    OldBash,
    Zsh,
}

impl Flavor {
    pub fn from_answer(answer: &str) -> Self {
        let major = |key| -> Option<u32> { answer.rsplit_once(key)?.1.split('.').next()?.parse().ok() };
        match (major("bash="), major("zsh=")) {
            (Some(..4), _) => Self::OldBash,
            (Some(_), _) => Self::Bash,
            (None, Some(_)) => Self::Zsh,
            (None, None) => Self::Posix,
        }
    }

    pub fn is_bash(self) -> bool {
        matches!(self, Self::Bash | Self::OldBash)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_decides_whatever_a_wrapper_printed_first() {
        for (answer, flavor) in [
            ("bash=3.2.57(1)-release zsh=\n", Flavor::OldBash),
            ("bash=4.0.0(1)-release zsh=\n", Flavor::Bash),
            ("using bash=3.2\nbash=10.1.0(1)-release zsh=\n", Flavor::Bash),
            ("bash= zsh=5.9\n", Flavor::Zsh),
            ("bash= zsh=\n", Flavor::Posix),
            ("", Flavor::Posix),
        ] {
            assert_eq!(Flavor::from_answer(answer), flavor, "{answer}");
        }
    }
}
