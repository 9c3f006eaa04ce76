//! Every case, through the command line.

use crate::common::Scratch;
use crate::corpus;

#[test]
fn cases_pass() {
    let outcome = Scratch::new().run(&["test", corpus::FOLDER], "");
    assert_eq!(outcome.stdout, format!("{} passed, 0 failed\n", corpus::all().len()), "{}", outcome.stderr);
}
