//! MATLAB's level-5 MAT files, as far as models need: little-endian numbers, text, cells and structs.
//!
//! The MAT crates either read no structs or panic on damaged files.

use std::io::Read;

const MAX_DEPTH: usize = 32;
/// The most bytes that a file's values may take in memory.
const MAX_BYTES: usize = 512 << 20;
const CUT_OFF: &str = "the MAT file is cut off or damaged";

const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;

type Parsed<T> = Result<T, String>;

/// A MATLAB value. Arrays are flat, in column-major order.
#[derive(Debug)]
pub(crate) enum Value {
    Numbers(Vec<f64>),
    Text(String),
    Cells(Vec<Value>),
    /// The elements of a struct array, each a `Record`.
    Structs(Vec<Value>),
    Record(Vec<(String, Value)>),
    Unsupported,
}

impl Value {
    /// A field of a record, or of a struct array's first element.
    pub fn field(&self, name: &str) -> Parsed<&Value> {
        match self {
            Self::Structs(items) if !items.is_empty() => return items[0].field(name),
            Self::Record(fields) => fields.iter().find(|(key, _)| key == name).map(|(_, value)| value),
            _ => None,
        }
        .ok_or_else(|| format!("\"{name}\" is missing"))
    }

    /// The elements of a cell or struct array.
    pub fn items(&self) -> &[Value] {
        match self {
            Self::Cells(items) | Self::Structs(items) => items,
            _ => &[],
        }
    }

    pub fn numbers(&self) -> &[f64] {
        if let Self::Numbers(numbers) = self { numbers } else { &[] }
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }
}

pub(crate) fn is_mat(bytes: &[u8]) -> bool {
    bytes.starts_with(b"MATLAB")
}

/// The file's variables, as one record.
pub(crate) fn parse(bytes: &[u8]) -> Parsed<Value> {
    let (header, mut rest) = bytes.split_at_checked(128).ok_or(CUT_OFF)?;
    if header[124..] != [0, 1, b'I', b'M'] {
        return Err("only little-endian level-5 MAT files are read: save it again with -v7".into());
    }
    let mut parser = Parser { budget: MAX_BYTES };
    let mut variables = Vec::new();
    while !rest.is_empty() {
        let (kind, body) = element(&mut rest)?;
        if kind == COMPRESSED {
            let mut inflated = Vec::new();
            let mut decoder = flate2::read::ZlibDecoder::new(body).take(parser.budget as u64 + 1);
            decoder.read_to_end(&mut inflated).map_err(|_| CUT_OFF)?;
            parser.spend(inflated.len())?;
            variables.push(parser.matrix(element(&mut inflated.as_slice())?, 0)?);
        } else {
            variables.push(parser.matrix((kind, body), 0)?);
        }
    }
    Ok(Value::Record(variables))
}

/// Takes one element's type and body off the front.
fn element<'a>(input: &mut &'a [u8]) -> Parsed<(u32, &'a [u8])> {
    let (tag, rest) = input.split_at_checked(8).ok_or(CUT_OFF)?;
    let [kind, size]: [u32; 2] = bytemuck::pod_read_unaligned(tag);
    if kind >> 16 != 0 {
        // The small form keeps its size in the upper half of the type, and its body in the tag.
        *input = rest;
        return Ok((kind & 0xffff, tag[4..].get(..kind as usize >> 16).ok_or(CUT_OFF)?));
    }
    let body = rest.get(..size as usize).ok_or(CUT_OFF)?;
    let stored = if kind == COMPRESSED { body.len() } else { body.len().next_multiple_of(8) };
    *input = rest.get(stored..).unwrap_or_default();
    Ok((kind, body))
}

struct Parser {
    /// Bytes of memory left to spend.
    budget: usize,
}

impl Parser {
    fn spend(&mut self, bytes: usize) -> Parsed<()> {
        let too_large = || format!("the MAT file unpacks to more than the limit of {} MiB", MAX_BYTES >> 20);
        self.budget = self.budget.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    /// Whatever an array's class, its numbers may be stored in any narrower type.
    fn numbers(&mut self, input: &mut &[u8]) -> Parsed<Vec<f64>> {
        let (kind, body) = element(input)?;
        macro_rules! widen {
            ($ty:ty) => {{
                let (items, _) = body.as_chunks();
                self.spend(8 * items.len())?;
                Ok(items.iter().map(|bytes| <$ty>::from_le_bytes(*bytes) as f64).collect())
            }};
        }
        match kind {
            1 => widen!(i8),
            2 | 16 => widen!(u8),
            3 => widen!(i16),
            4 | 17 => widen!(u16),
            5 => widen!(i32),
            6 | 18 => widen!(u32),
            7 => widen!(f32),
            9 => widen!(f64),
            12 => widen!(i64),
            13 => widen!(u64),
            _ => Err(CUT_OFF.into()),
        }
    }

    /// An array's name and value.
    fn matrix(&mut self, (kind, mut body): (u32, &[u8]), depth: usize) -> Parsed<(String, Value)> {
        if depth > MAX_DEPTH {
            return Err(format!("the MAT file nests deeper than the limit of {MAX_DEPTH}"));
        }
        self.spend(size_of::<(String, Value)>())?;
        if kind != MATRIX {
            return Err(CUT_OFF.into());
        } else if body.is_empty() {
            return Ok((String::new(), Value::Numbers(Vec::new())));
        }
        let input = &mut body;
        let class = *element(input)?.1.first().ok_or(CUT_OFF)?;
        let count = self.numbers(input)?.iter().product::<f64>() as usize;
        let name = String::from_utf8_lossy(element(input)?.1).into_owned();
        let value = match class {
            1 => Value::Cells((0..count).map(|_| self.child(input, depth)).collect::<Parsed<_>>()?),
            2 => self.structs(input, count, depth)?,
            4 => Value::Text(self.numbers(input)?.iter().filter_map(|&code| char::from_u32(code as u32)).collect()),
            6..=15 => Value::Numbers(self.numbers(input)?),
            _ => Value::Unsupported,
        };
        Ok((name, value))
    }

    fn child(&mut self, input: &mut &[u8], depth: usize) -> Parsed<Value> {
        Ok(self.matrix(element(input)?, depth + 1)?.1)
    }

    fn structs(&mut self, input: &mut &[u8], count: usize, depth: usize) -> Parsed<Value> {
        let name_length = (*self.numbers(input)?.first().ok_or(CUT_OFF)? as usize).max(1);
        let names = element(input)?.1;
        // Records without fields take no bytes, so the file's end would not stop them.
        let count = if names.is_empty() { count.min(1) } else { count };
        self.spend(count.saturating_mul(size_of::<Value>() + names.len()))?;
        let mut record = || {
            let fields = names.chunks(name_length).map(|name| {
                Ok((String::from_utf8_lossy(name).trim_end_matches('\0').to_owned(), self.child(input, depth)?))
            });
            fields.collect::<Parsed<_>>().map(Value::Record)
        };
        (0..count).map(|_| record()).collect::<Parsed<_>>().map(Value::Structs)
    }
}
