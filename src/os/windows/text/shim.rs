//! Reads the `.cmd` file that npm writes for a package's program, so that the program can be started without `cmd.exe`.
//! That would refuse line breaks and long arguments, and would look for `node` in the working folder.

pub const MAX_BYTES: usize = 4096;

const HEAD: [&str; 8] =
    ["@ECHO off", "GOTO start", ":find_dp0", "SET dp0=%~dp0", "EXIT /b", ":start", "SETLOCAL", "CALL :find_dp0"];
const FIND_NODE: [&str; 5] =
    [r#"IF EXIST "%dp0%\node.exe" ("#, r#"SET "_prog=%dp0%\node.exe""#, ") ELSE (", r#"SET "_prog=node""#, ")"];
const LEAVE: &str = "endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & ";

/// It keeps `cmd.exe` from taking a `node.js` for Node. Versions of npm put it in different places.
const HIDE_SCRIPTS: [&str; 2] = ["SET PATHEXT=%PATHEXT:;.JS;=;%", "set PATHEXT=%PATHEXT:;.JS;=;% & "];

#[derive(Debug, PartialEq, Eq)]
pub struct Shim<'a> {
    /// From the shim's folder.
    pub target: &'a str,
    /// Node's own options, if the target is a script for it.
    pub node_options: Option<Vec<&'a str>>,
}

/// `None` if the file does anything else than npm's do.
pub fn read(text: &str) -> Option<Shim<'_>> {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !["", HIDE_SCRIPTS[0]].contains(line)).collect();
    let (last, middle) = lines.strip_prefix(&HEAD)?.split_last()?;
    let (before, target) = last.strip_suffix("%*")?.trim_end().strip_suffix('"')?.split_once(r#""%dp0%\"#)?;
    if target.contains(['"', '%']) {
        return None;
    }
    if middle.is_empty() && before.is_empty() {
        return Some(Shim { target, node_options: None });
    }
    let call = before.strip_prefix(LEAVE)?;
    let options = call.strip_prefix(HIDE_SCRIPTS[1]).unwrap_or(call).strip_prefix(r#""%_prog%""#)?;
    let is_plain = options.chars().all(|it| it.is_ascii_alphanumeric() || " -_=.".contains(it));
    (middle == FIND_NODE && is_plain).then(|| Shim { target, node_options: Some(options.split_whitespace().collect()) })
}
