//! The decoder agrees with nvdisasm 12.9, on words with random fields for the rows of the encoding table.

use std::collections::BTreeSet;

use relume_testkit::maxwell::bundled;

/// The guard and the first part of the mnemonic.
fn head(text: &str) -> &str {
    let start = if text.starts_with('@') { text.find(' ').unwrap() + 1 } else { 0 };
    let end = text[start..].find(['.', ' ']).map_or(text.len(), |length| start + length);
    &text[..end]
}

/// The registers, predicates and constants that are named.
fn operands(text: &str) -> BTreeSet<String> {
    let text = text.replace("] [", "][");
    let is_numbered = |token: &&str| token.strip_prefix(['R', 'P']).is_some_and(|number| number.parse::<u8>().is_ok());
    let registers = text.split(|letter: char| !letter.is_alphanumeric()).filter(is_numbered);
    let constants =
        text.split([' ', ',', '|', '-', '~', '.']).filter(|token| token.starts_with("c[") && !token.contains('R'));
    registers.chain(constants).map(str::to_owned).collect()
}

#[test]
fn mnemonics_guards_and_operands_are_those_of_nvdisasm() {
    let table = std::fs::read_to_string(relume_testkit::fixtures().join("maxwell/nvdisasm.tsv")).unwrap();
    assert!(table.lines().count() > 500);
    for (word, theirs) in table.lines().map(|line| line.split_once('\t').unwrap()) {
        let code = bundled(&[u64::from_str_radix(word, 16).unwrap()]);
        let listing = relume_maxwell::disassemble(&code).unwrap();
        let (_, ours) = listing.trim_end().split_once(&format!("{word}  ")).unwrap();
        assert_eq!(head(ours), head(theirs), "{word}");
        // nvdisasm leaves out the operands that a mode does not use.
        assert!(operands(theirs).is_subset(&operands(ours)), "{word}: {ours} against {theirs}");
    }
}
