//! MAC addresses, in every usual spelling.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Mac(pub [u8; 6]);

impl Mac {
    /// Reads `2:0:a:4:5:6`, `02-00-0A-04-05-06`, `0200.0a04.0506`, `02000a-040506` and `02000a040506`.
    pub fn parse(text: &[u8]) -> Option<Mac> {
        Mac::parse_spelled(text).or_else(|| Mac::parse_any(text))
    }

    /// Reads only the stored form, which nearly all have.
    pub fn parse_spelled(text: &[u8]) -> Option<Mac> {
        let text: &[u8; 17] = text.try_into().ok()?;
        // Any hex digit gives its value, and writing the MAC back shows whether they all were.
        let digit = |at: usize| (text[at] & 15) + 9 * (text[at] >> 6 & 1);
        let mac = Mac(std::array::from_fn(|group| digit(3 * group) << 4 | digit(3 * group + 1)));
        (mac.spelled() == *text).then_some(mac)
    }

    fn parse_any(text: &[u8]) -> Option<Mac> {
        let separator = text.iter().copied().find(|byte| matches!(byte, b':' | b'-' | b'.')).unwrap_or(b':');
        let groups = text.iter().filter(|&&byte| byte == separator).count() + 1;
        if !matches!(groups, 1 | 2 | 3 | 6) {
            return None;
        }
        let width = 12 / groups;
        let mut value = 0u64;
        for group in text.split(|&byte| byte == separator) {
            if group.len() != width && !(groups == 6 && group.len() == 1) {
                return None;
            }
            let digits =
                group.iter().try_fold(0, |sum, &byte| Some(sum << 4 | u64::from((byte as char).to_digit(16)?)));
            value = value << (4 * width) | digits?;
        }
        let [_, _, bytes @ ..] = value.to_be_bytes();
        // Whoever pads five groups pads the sixth, so `02:00:0a:04:05:0` has lost its last digit.
        let cut = text.len() == 16 && text[14] == separator && bytes[..5].iter().any(|&byte| byte < 16);
        (!cut).then_some(Mac(bytes))
    }

    /// `02:00:0a:04:05:06`
    pub fn spelled(self) -> [u8; 17] {
        let mut text = [b':'; 17];
        for (group, byte) in text.chunks_mut(3).zip(self.0) {
            group[0] = b"0123456789abcdef"[usize::from(byte >> 4)];
            group[1] = b"0123456789abcdef"[usize::from(byte & 15)];
        }
        text
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&String::from_utf8_lossy(&self.spelled()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_are_one_address() {
        for text in ["2:0:a:4:5:6", "02-00-0A-04-05-06", "0200.0a04.0506", "0200-0a04-0506", "02000A040506"] {
            assert_eq!(Mac::parse(text.as_bytes()).unwrap().to_string(), "02:00:0a:04:05:06");
        }
        assert_eq!(Mac::parse(b"12:34:56:78:9a:b").unwrap().to_string(), "12:34:56:78:9a:0b");
    }

    #[test]
    fn no_cut_or_mixed_spelling_passes() {
        for whole in ["02:00:0a:04:05:06", "0200.0a04.0506", "02000a040506"] {
            for length in 0..whole.len() {
                assert_eq!(Mac::parse(&whole.as_bytes()[..length]), None, "{}", &whole[..length]);
            }
        }
        for text in ["02:00-0a:04:05:06", "02:00:0a:04:05:06:07", "02:00:0a:04:05:0g", "+2:0:a:4:5:6"] {
            assert_eq!(Mac::parse(text.as_bytes()), None, "{text}");
        }
    }
}
