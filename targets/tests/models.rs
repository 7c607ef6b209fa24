//! Properties of the input models, on seeded random inputs.

use std::fmt::Write;
use std::process::Command;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use stdfuzz_case::Call;
use stdfuzz_targets::builtin::{self, BUILTINS, FORMATS};
use stdfuzz_targets::{Case, CaseError, Dice, Format, Model, script};

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A seed or a generated input, after a few structural moves.
fn mutated(format: &Format, entropy: &[u8]) -> Box<dyn Model> {
    let dice = &mut Dice::new(entropy);
    let seed = (format.lift)(dice.pick::<&[u8]>(&format.seeds()));
    let mut input = if dice.one_in(2) { seed.clone() } else { (format.generate)(dice) };
    for _ in 0..dice.below(10) {
        input.mutate(dice, &*seed);
    }
    input
}

fn entropy() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(any::<u8>(), 400)
}

fn formats() -> impl Strategy<Value = &'static Format> {
    prop::sample::select(&FORMATS[..])
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn any_bytes_are_written_back(format in formats(), bytes in prop::collection::vec(any::<u8>(), 0..1500)) {
        prop_assert_eq!((format.lift)(&bytes).write(), bytes);
    }

    #[test]
    fn damaged_archives_are_written_back(
        (writer, lifter) in (formats(), formats()),
        entropy in entropy(),
        damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..6),
        cut in prop::option::weighted(0.2, any::<prop::sample::Index>()),
    ) {
        let mut bytes = mutated(writer, &entropy).write();
        for (at, byte) in damage {
            if let Some(length) = std::num::NonZero::new(bytes.len()) {
                bytes[at.index(length.get())] = byte;
            }
        }
        bytes.truncate(cut.map_or(usize::MAX, |cut| cut.index(bytes.len() + 1)));
        for format in [writer, lifter] {
            prop_assert!((format.lift)(&bytes).write() == bytes);
        }
    }

    #[test]
    fn an_empty_input_can_be_mutated(format in formats(), entropy in entropy()) {
        let (dice, empty) = (&mut Dice::new(&entropy), (format.lift)(b""));
        for _ in 0..20 {
            let mut input = empty.clone();
            input.mutate(dice, &*empty);
            let bytes = input.write();
            prop_assert!((format.lift)(&bytes).write() == bytes);
        }
    }

    #[test]
    fn a_stored_case_opens_unchanged(format in formats(), entropy in entropy()) {
        let mut script = Vec::new();
        script::mutate(&mut script, &["read".into()], &mut Dice::new(&entropy));
        let (call, input) = (Call::new("load").with("strict", true), mutated(format, &entropy));
        let case = Case { target: "own".into(), format, call, script: Some(script), input };
        let opened = Case::decode(&case.encode()).unwrap();
        prop_assert_eq!((&opened.call, &opened.script), (&case.call, &case.script));
        prop_assert!(opened.input.write() == case.input.write());
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn descriptions_of_simplified_inputs_are_printable(format in formats(), entropy in entropy()) {
        let input = mutated(format, &entropy);
        for simplify in input.simplifications().iter().step_by(5).take(60) {
            let simpler = simplify();
            for line in simpler.describe() {
                prop_assert!(line.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "{line:?}");
            }
        }
    }
}

#[test]
fn each_python_form_makes_the_same_bytes() {
    use proptest::strategy::ValueTree;
    let mut runner = proptest::test_runner::TestRunner::new(seeded(1));
    for format in FORMATS {
        let mut script = String::from("import binascii, itertools, struct, tarfile\nroot = b''\n");
        let mut expected = String::new();
        for at in 0..300 {
            let input = mutated(format, &entropy().new_tree(&mut runner).unwrap().current());
            if input.weight() < 1 << 16 {
                // Absolute names are the same under an empty root.
                let rebase = at % 2 == 0;
                for code in input.python_by_writer(rebase).into_iter().chain([input.python(rebase)])
                {
                    writeln!(script, "{code}print(binascii.crc32(data))").unwrap();
                    writeln!(expected, "{}", crc32fast::hash(&input.write())).unwrap();
                }
            }
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, script).unwrap();
        let output = Command::new("python3").arg(file.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert!(expected.lines().count() > 200);
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected, "{}", format.name);
    }
}

#[test]
fn seeds_are_recognised_and_understood() {
    // Many targets share the model of a text, and so its seeds.
    let is_text = |name| ["bytes", "text", "value"].contains(&name);
    for target in BUILTINS.iter().filter(|it| !is_text(it.format.name)) {
        for seed in target.format.seeds() {
            let names: Vec<_> = builtin::recognising(seed, "").iter().map(|it| it.name).collect();
            assert_eq!(names, [builtin::family_of(target.name)]);
        }
    }
}

#[test]
fn a_case_that_cannot_be_trusted_is_refused_by_name() {
    let case = |target| Case::new(target, FORMATS[0], "load", b"").encode();
    let refusal = |bytes: &[u8]| Case::decode(bytes).unwrap_err();
    assert!(matches!(refusal(b"stdfuzz-case 2\n"), CaseError::Version(_)));
    assert!(matches!(refusal(&case("own")[..30]), CaseError::Damaged(_)));
    for name in ["../own", "", "published"] {
        assert!(matches!(refusal(&case(name)), CaseError::Target(_)), "{name}");
    }
}
