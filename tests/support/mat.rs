//! Writes pieces of MAT files.

/// A MAT array of some class, with the elements that follow its header.
pub fn mat_array(class: u32, name: &str, length: u32, content: &[u8]) -> Vec<u8> {
    let header = [mat_element(6, bytemuck::bytes_of(&[class, 0])), mat_element(5, bytemuck::bytes_of(&[1, length]))];
    mat_element(14, &[&header.concat(), &mat_element(1, name.as_bytes()), content].concat())
}

pub fn mat_element(kind: u32, body: &[u8]) -> Vec<u8> {
    [bytemuck::bytes_of(&[kind, body.len() as u32]), body, &vec![0; body.len().next_multiple_of(8) - body.len()]]
        .concat()
}

pub fn mat_struct(name: &str, fields: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let names: String = fields.iter().map(|(name, _)| format!("{name:\0<32}")).collect();
    let header = [mat_element(5, &32u32.to_le_bytes()), mat_element(1, names.as_bytes())];
    mat_array(
        2,
        name,
        1,
        &header.into_iter().chain(fields.iter().map(|field| field.1.clone())).collect::<Vec<_>>().concat(),
    )
}

pub fn mat_file(variables: &[u8]) -> Vec<u8> {
    [format!("{:124}\0\x01IM", "MATLAB").as_bytes(), variables].concat()
}
