//! Scans objects by expecting the keys that have come before.

use fearless_simd::{Level, Simd, dispatch};

use super::classes::Classes;
use super::joint::{HEAD, Joint, Joints, Scope};
use super::lanes::{part, window};
use super::scan::{Scan, Scanner, WINDOW, short_scalar};
use super::slots::{RECORD, Slots};
use super::{Extent, Row};

/// How many levels of objects within a record are predicted. It is more than have slots.
const MOST_OPEN: usize = 2 * super::slots::LEVELS;

/// Where the scanned objects go.
pub(super) struct Table<'a> {
    pub rows: &'a mut Vec<Row>,
    /// `width` empty cells for each row that there may be.
    pub cells: &'a mut [Extent],
    pub width: usize,
}

/// Finds the values of some keys in objects.
pub(super) struct Predictor {
    pub joints: Joints,
    /// What is expected between two records, with the brace of the second.
    gap: Joint,
    classes: Box<Classes>,
    level: Level,
}

/// How far a scan has come.
#[derive(Clone, Copy)]
struct Walk {
    at: usize,
    /// The last joint.
    joint: usize,
    /// The sum of the joints' tallies.
    tally: u64,
    /// Where the record started, and the line breaks before that.
    start: usize,
    start_lines: u32,
    /// How many objects are open within it.
    depth: usize,
}

/// An open object within a record.
#[derive(Clone, Copy, Default)]
struct Open {
    start: usize,
    /// The joint before it, and that one's slot.
    joint: usize,
    slot: u32,
}

impl Walk {
    #[inline(always)]
    fn starting(at: usize, lines: u32) -> Self {
        Self { at, joint: Joints::START, tally: Joint::tally(lines, 0), start: at, start_lines: lines, depth: 0 }
    }

    /// Goes into the object that it stands at, which is the value for `slot`, if there is room in `open`.
    #[inline(always)]
    fn enter(&mut self, open: &mut [Open], slot: u32, first_joint: usize) -> bool {
        let Some(object) = open.get_mut(self.depth) else { return false };
        *object = Open { start: self.at, joint: self.joint, slot };
        (self.joint, self.depth) = (first_joint, self.depth + 1);
        true
    }

    /// Comes out of the object that has just ended, unless that is the record.
    #[inline(always)]
    fn leave(&mut self, open: &[Open], cells: &mut [Extent]) -> bool {
        let Some(object) = open.get(self.depth.wrapping_sub(1)) else { return false };
        cells[object.slot as usize] = Extent::new(object.start, self.at);
        (self.joint, self.depth) = (object.joint, self.depth - 1);
        true
    }
}

/// Where a walk has stopped.
enum Pause {
    BeforeJoint,
    AfterJoint,
    /// After a record, which has its row.
    AfterRow,
}

impl Predictor {
    /// `gap` may stand between two records. If it is `None`, they are scanned one at a time.
    pub(super) fn new(slots: Slots, gap: Option<&[u8]>) -> Self {
        let gap = gap.map(|gap| [gap, b"{"].concat()).unwrap_or_default();
        let gap = Joint::new(&gap, Scope::default(), Joint::END);
        Self { joints: Joints::new(slots), gap, classes: Box::default(), level: Level::new() }
    }

    /// Must be called before objects in another text are scanned, or earlier ones in this.
    pub(super) fn leave_text(&mut self) {
        self.classes.end = 0;
    }

    /// Adds the object at `at` to the table, and as many that follow it as there is room for. Gives the last one's end.
    pub(super) fn records(&mut self, scanner: &mut Scanner, at: usize, table: &mut Table) -> Scan {
        let (mut walk, level) = (Walk::starting(at, scanner.lines), scanner.level);
        scanner.descend(at)?;
        let open = &mut [Open::default(); MOST_OPEN][..MOST_OPEN.min(scanner.levels_left())];
        loop {
            self.classes.cover(self.level, scanner.bytes, walk.at);
            let pause = dispatch!(self.level, simd => self.follow_known(simd, &mut walk, open, scanner.bytes, table));
            (scanner.lines, scanner.level) = (Joint::lines(walk.tally), level + 1 + walk.depth);
            let mut members = Joint::members(walk.tally);
            match pause {
                Pause::BeforeJoint if self.classes.is_spent(scanner.bytes, walk.at) => continue,
                Pause::BeforeJoint => {
                    let inside = |object: &Open| (object.start, self.joints.slots.inside(object.slot as usize));
                    let (start, place) = open[..walk.depth].last().map_or((walk.start, RECORD), inside);
                    let scope = Scope { opening: walk.at == start, place };
                    (walk.joint, walk.at) = self.joints.scan(walk.joint, scope, scanner, walk.at)?;
                    members += Joint::counts(scope, self.joints.all[walk.joint].slot);
                }
                Pause::AfterJoint => {}
                Pause::AfterRow => break,
            }
            let has_ended = self.pass_value(&mut walk, open, scanner, table.next_cells())?;
            walk.tally = Joint::tally(scanner.lines, members);
            if has_ended {
                table.add(&walk);
                break;
            }
        }
        scanner.level = level;
        Ok(walk.at)
    }

    /// Goes on from a joint: past any value, or into or out of an object. Says whether the record has ended.
    #[inline(always)]
    fn pass_value(
        &mut self,
        walk: &mut Walk,
        open: &mut [Open],
        scanner: &mut Scanner,
        cells: &mut [Extent],
    ) -> Scan<bool> {
        let slot = self.joints.all[walk.joint].slot;
        if slot == Joint::END {
            return Ok(!walk.leave(open, cells));
        }
        let start = scanner.space(walk.at);
        walk.at = start;
        if !(scanner.byte(start) == b'{' && walk.enter(open, slot, self.joints.inner_start(walk.joint))) {
            walk.at = scanner.other_value(start)?;
            cells[slot as usize] = Extent::new(start, walk.at);
        }
        Ok(false)
    }

    /// Passes known joints, short values and the gaps between records. Nearly all of a text goes through this loop,
    /// which calls nothing, so that what it needs stays in registers.
    #[inline(always)]
    fn follow_known(
        &self,
        simd: impl Simd,
        kept: &mut Walk,
        open: &mut [Open],
        bytes: &[u8],
        table: &mut Table,
    ) -> Pause {
        let (classes, covered) = (&*self.classes, &bytes[..self.classes.end]);
        let mut walk = *kept;
        loop {
            let cells = table.next_cells();
            let mut joint = &self.joints.all[walk.joint];
            let pause = loop {
                let Some(window) = window::<{ HEAD + WINDOW }>(covered, walk.at) else { break Pause::BeforeJoint };
                let Some(next) = self.joints.known(simd, joint, part(window, 0)) else { break Pause::BeforeJoint };
                (walk.joint, joint) = next;
                let len = usize::from(joint.len) % HEAD;
                let (at, value) = (walk.at + len, part(window, len));
                (walk.at, walk.tally) = (at, walk.tally + joint.tally);
                let Some(cell) = cells.get_mut(joint.slot as usize) else {
                    if !walk.leave(open, cells) {
                        break Pause::AfterRow;
                    }
                    joint = &self.joints.all[walk.joint];
                    continue;
                };
                let Some(len) = short_scalar(value, || classes.non_digits(at), || classes.stops_after(at)) else {
                    if value[0] == b'{' && joint.inner != 0 && walk.enter(open, joint.slot, joint.inner.into()) {
                        joint = &self.joints.all[walk.joint];
                        continue;
                    }
                    break Pause::AfterJoint;
                };
                *cell = Extent::new(at, at + len);
                walk.at += len;
            };
            let goes_on = matches!(pause, Pause::AfterRow) && {
                table.add(&walk);
                table.has_room() && window(bytes, walk.at).is_some_and(|window| self.gap.starts(simd, window))
            };
            if !goes_on {
                *kept = walk;
                return pause;
            }
            walk = Walk::starting(walk.at + usize::from(self.gap.len) - 1, Joint::lines(walk.tally + self.gap.tally));
        }
    }
}

impl Table<'_> {
    /// The cells from those of the next row on.
    #[inline(always)]
    fn next_cells(&mut self) -> &mut [Extent] {
        &mut self.cells[self.rows.len() * self.width..]
    }

    #[inline(always)]
    fn has_room(&self) -> bool {
        (self.rows.len() + 1) * self.width <= self.cells.len()
    }

    #[inline(always)]
    fn add(&mut self, walk: &Walk) {
        let (extent, members) = (Extent::new(walk.start, walk.at), Joint::members(walk.tally));
        self.rows.push(Row { extent, line: walk.start_lines, members });
    }
}
