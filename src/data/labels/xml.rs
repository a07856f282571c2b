//! XML as a tree of elements with their text. It is built here, since the crates that build one nest without a limit.

use quick_xml::events::Event;

use crate::files::MAX_NESTING;

#[derive(Default)]
pub(super) struct Element {
    pub name: String,
    /// Where it starts, from 1.
    pub line: usize,
    pub children: Vec<Element>,
    text: String,
}

impl Element {
    /// The document's root.
    pub fn parse(xml: &str) -> Result<Self, String> {
        let (mut reader, mut line) = (quick_xml::Reader::from_str(xml), 1);
        reader.config_mut().expand_empty_elements = true;
        reader.config_mut().allow_dangling_amp = true;
        let (mut parents, mut open) = (Vec::new(), Self::default());
        loop {
            let start = reader.buffer_position() as usize;
            match reader.read_event().map_err(|error| format!("line {line}: {error}"))? {
                Event::Start(_) if parents.len() == MAX_NESTING => {
                    return Err(format!("line {line}: the XML nests deeper than the limit of {MAX_NESTING}"));
                }
                Event::Start(tag) => {
                    let child = Self { name: tag.local_name().as_ref().into(), line, ..Self::default() };
                    parents.push(std::mem::replace(&mut open, child));
                }
                Event::End(_) => {
                    let child = std::mem::replace(&mut open, parents.pop().unwrap_or_default());
                    open.children.push(child);
                }
                Event::Text(text) => open.text.push_str(&text),
                Event::CData(text) => open.text.push_str(&text),
                Event::GeneralRef(name) => {
                    let escaped = format!("&{};", &*name);
                    open.text.push_str(quick_xml::escape::unescape(&escaped).as_deref().unwrap_or(&escaped));
                }
                Event::Eof if !parents.is_empty() => return Err(format!("the XML is cut off within <{}>", open.name)),
                Event::Eof if open.children.len() > 1 => return Err("the XML has more than one root element".into()),
                Event::Eof => return open.children.pop().ok_or_else(|| "the file holds no XML".into()),
                _ => {}
            }
            let passed = xml.as_bytes().get(start..reader.buffer_position() as usize).unwrap_or_default();
            line += passed.iter().filter(|&&byte| byte == b'\n').count();
        }
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.name.eq_ignore_ascii_case(name))
    }

    /// A child's text, trimmed. It is empty where there is no such child.
    pub fn text_of(&self, name: &str) -> &str {
        self.child(name).map_or("", |child| child.text.trim())
    }
}
