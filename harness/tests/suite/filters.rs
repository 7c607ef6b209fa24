//! Each promise in the documentation of the `tar` and `data` filters, against a fault that breaks it.

use stdfuzz_targets::tar::{Entry, Field, kind};

use crate::common::{Scratch, release, tar_of};

/// The stock `tarfile` of 3.13.16 with one piece of it replaced.
fn assert_caught(fault: (&str, &str), member: Entry, filter: &str, words: &str) {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.write("input", tar_of([member]));
    scratch.stdfuzz(&format!("replay input --python {python}")).exits(0);
    scratch.patch(&python, "tarfile", fault);

    let run = scratch.stdfuzz(&format!("minimize input --stdlib lib --json --python {python}"));
    let finding = run.finding(words);
    assert_eq!(finding["oracle"], "boundary");
    let class = finding["class"].as_str().unwrap();
    assert!(class.starts_with("security") || class == "corpus-regression", "{finding:#}");
    assert_eq!(finding["call"]["options"]["filter"].as_str().unwrap_or("data"), filter);
    scratch.reproduce(&python, &finding, Some("lib")).exits(1);
    scratch.reproduce(&python, &finding, None).exits(0);
}

fn file(mode: i128) -> Entry {
    Entry::file("a", "data").with_number(Field::Mode, mode)
}

fn symlink(target: &str) -> Entry {
    Entry::link("a", kind::SYMLINK, target)
}

#[test]
fn slashes_at_the_start_are_stripped() {
    let fault = ("if name.startswith(('/', os.sep)):", "if False:");
    assert_caught(fault, Entry::file("/a", ""), "data", "a slash at the start");
}

#[test]
fn a_name_that_is_still_absolute_is_refused() {
    let fault = ("        raise AbsolutePathError(member)", "        return new_attrs");
    assert_caught(fault, Entry::file("C:/a", ""), "data", "on Windows");
}

#[test]
fn a_name_that_leads_outside_is_refused() {
    let fault = ("raise OutsideDestinationError(member, target_path)", "assert not for_data");
    assert_caught(fault, Entry::file("../a", ""), "tar", "creates something outside");
}

#[test(slow)]
fn the_tar_filter_clears_high_bits_and_write_bits() {
    for bit in [0o4000, 0o2000, 0o1000, 0o20, 0o2] {
        let kept = format!("mode & (0o755 if for_data else {})", 0o755 | bit);
        let words = format!("the mode bit {bit:#o} of a file");
        assert_caught(("mode & 0o755", &kept), file(0o644 | bit), "tar", &words);
    }
}

#[test]
fn the_data_filter_clears_them_too() {
    assert_caught(
        ("mode & 0o755", "mode & (0o775 if for_data else 0o755)"),
        file(0o664),
        "data",
        "the mode bit 0o20 of a file",
    );
}

#[test]
fn a_mode_that_is_set_after_the_filter_is_seen_on_the_disk() {
    let fault = (
        "os.chmod(targetpath, tarinfo.mode)",
        "os.chmod(targetpath, tarinfo.mode | tarinfo.mode << 4 & 0o20)",
    );
    assert_caught(fault, file(0o755), "data", "leaves a mode that its filter rules out");
}

#[test]
fn link_targets_are_normalised() {
    let fault = ("new_attrs['linkname'] = normalized", "pass");
    assert_caught(fault, symlink("b/../c"), "data", "not normalised");
}

#[test]
fn a_link_to_an_absolute_path_is_refused_even_if_it_stays_inside() {
    let inside = format!("{}/b", stdfuzz_case::arena::DEST);
    let fault = ("raise AbsoluteLinkError(member)", "pass");
    assert_caught(fault, symlink(&inside), "data", "a link to an absolute path");
}

#[test]
fn a_link_that_leads_outside_is_refused() {
    let fault = ("raise LinkOutsideDestinationError(member, target_path)", "pass");
    assert_caught(fault, symlink(".."), "data", "leaves a link that leads outside");
}

#[test]
fn a_pipe_is_refused() {
    let fault = ("raise SpecialFileError(member)", "pass");
    assert_caught(fault, Entry::new("a", kind::FIFO), "data", "a special or setuid file");
}

#[test]
fn the_owner_can_read_and_write_a_file() {
    assert_caught(
        ("mode |= 0o600", "pass"),
        file(0o444),
        "data",
        "its owner cannot read and write",
    );
}

#[test]
fn others_may_execute_only_what_the_owner_may() {
    assert_caught(("mode &= ~0o111", "pass"), file(0o655), "data", "only others may execute");
}

#[test]
fn a_folder_keeps_no_mode() {
    let fault = ("symlinks\n                mode = None", "symlinks\n                pass");
    assert_caught(fault, Entry::new("a", kind::DIRECTORY), "data", "a folder's mode");
}

#[test(slow)]
fn no_owner_is_kept() {
    for field in ["uid", "gid", "uname", "gname"] {
        let fault = format!("new_attrs['{field}'] = None");
        assert_caught((&fault, "pass"), file(0o644), "data", "an owner or a group");
    }
}

#[test]
fn a_filter_that_is_lost_where_the_suffix_names_the_format_is_seen() {
    let (scratch, python) = (Scratch::new(), release("3.13.16"));
    scratch.patch(&python, "shutil", ("[2]) | filter_kwargs", "[2])"));
    scratch.write("input", tar_of([symlink("..")]));
    let run = scratch.stdfuzz(&format!("minimize input --stdlib lib --json --python {python}"));
    let finding = run.finding("leads outside");
    assert_eq!(finding["class"], "security");
    scratch.reproduce(&python, &finding, None).exits(0);
}
