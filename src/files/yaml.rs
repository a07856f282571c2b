//! YAML, within limits.

use yaml_rust2::scanner::{Scanner, TokenType};
use yaml_rust2::{Yaml, YamlLoader};

use super::MAX_NESTING;

const MAX_BYTES: usize = 1 << 20;

/// The text's first document.
pub(crate) fn parse_yaml(text: &str) -> Result<Yaml, String> {
    if text.len() > MAX_BYTES {
        return Err("YAML of more than 1 MiB is not read".into());
    }
    let mut depth = 0;
    for token in Scanner::new(text.chars()) {
        depth += match token.1 {
            // They can make a small file unfold without bound.
            TokenType::Alias(_) => return Err("YAML with aliases is not read".into()),
            TokenType::BlockMappingStart
            | TokenType::BlockSequenceStart
            | TokenType::FlowMappingStart
            | TokenType::FlowSequenceStart => 1,
            TokenType::BlockEnd | TokenType::FlowMappingEnd | TokenType::FlowSequenceEnd => -1,
            _ => 0,
        };
        if depth > MAX_NESTING as i32 {
            return Err(format!("the YAML nests deeper than the limit of {MAX_NESTING}"));
        }
    }
    let documents = YamlLoader::load_from_str(text).map_err(|error| error.to_string())?;
    Ok(documents.into_iter().next().unwrap_or(Yaml::Null))
}
