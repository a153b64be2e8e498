use super::data_dir::parse_hash;

#[test]
fn the_first_hash_format_is_still_read_and_only_for_its_own_files() {
    let text = include_str!("../../tests/fixtures/package-hash-1.txt");
    let hash = parse_hash(text, &"ab".repeat(32));
    assert_eq!(hash.as_deref(), Some("h1:47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="));
    assert_eq!(parse_hash(text, &"cd".repeat(32)), None);
}
