//! Identifiers as the source spells them.

use std::fmt;
use std::sync::Arc;

/// The name of a variable, method or constant, or the text of a Symbol.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name {
    bytes: Arc<[u8]>,
    encoding: Option<Arc<str>>,
}

impl Name {
    /// `encoding` is the name of the bytes' encoding, or `None` for UTF-8.
    pub fn new(bytes: &[u8], encoding: Option<&Arc<str>>) -> Name {
        Name { bytes: bytes.into(), encoding: encoding.filter(|_| !bytes.is_ascii()).cloned() }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The name of the bytes' encoding, where they are neither ASCII nor UTF-8.
    pub fn encoding(&self) -> Option<&str> {
        self.encoding.as_deref()
    }

    /// The name as text; empty if it is not UTF-8.
    pub fn as_str(&self) -> &str {
        std::str::from_utf8(&self.bytes).unwrap_or_default()
    }

    /// The name with ASCII text before and after it.
    pub(crate) fn between(&self, prefix: &str, suffix: &str) -> Name {
        Name::new(&[prefix.as_bytes(), &self.bytes, suffix.as_bytes()].concat(), self.encoding.as_ref())
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Name {
        Name::new(text.as_bytes(), None)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        String::from_utf8_lossy(&self.bytes).fmt(f)
    }
}

impl fmt::Debug for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{self}`")
    }
}
