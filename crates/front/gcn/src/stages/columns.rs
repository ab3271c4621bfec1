//! A ring as the host's variables.
//!
//! A *column* is one dword of every vertex of a primitive or a patch, or a single word. It is one component of a
//! location on the host. A [`Map`] says which columns an address may lie in.

use relume_ir::Result;
use relume_ir::spirv::{BuiltIn, StorageClass};
use smallvec::SmallVec;

use super::reach::Reach;
use super::survey::{RingAccess, unresolved};
use crate::link::Ring;

/// A kind of variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Port {
    /// An input or an output with an element for each of so many vertices.
    PerVertex(StorageClass, u32),
    /// One that belongs to the whole patch.
    PerPatch(StorageClass),
    /// An output of the shader's own vertex.
    Own,
}

/// Where the host keeps a column.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Home {
    /// In the variables of a port, as the component `word % 4` of the location `word / 4`.
    Varying { port: Port, word: u32 },
    /// In an element of the outer or the inner tessellation levels.
    Level(BuiltIn, u32),
    /// Nowhere, since nothing reads it.
    Nowhere,
}

#[derive(Clone, Copy)]
pub struct Column {
    /// The address of the word in the first vertex.
    pub start: u32,
    /// The bytes from one vertex to the next.
    pub stride: u32,
    pub vertices: u32,
    /// The bytes from one patch to the next, if addresses have to show them to lead here.
    pub patch_bytes: Option<u32>,
    pub home: Home,
}

impl Column {
    pub fn single(start: u32, home: Home) -> Self {
        Self { start, stride: 4, vertices: 1, patch_bytes: None, home }
    }

    pub fn port(self) -> Option<Port> {
        if let Home::Varying { port, .. } = self.home { Some(port) } else { None }
    }

    pub fn is_input(self) -> bool {
        matches!(self.port(), Some(Port::PerVertex(StorageClass::Input, _) | Port::PerPatch(StorageClass::Input)))
    }

    /// Whether some lane can write it.
    fn may_change(self) -> bool {
        !self.is_input() && self.home != Home::Nowhere
    }

    /// Whether each vertex can be written by its own lane alone.
    fn is_owned(self) -> bool {
        matches!(self.port(), Some(Port::PerVertex(StorageClass::Output, _)))
    }
}

/// One word of a ring.
#[derive(Clone, Copy)]
pub struct Cell {
    pub address: u32,
    pub column: usize,
    pub vertex: u32,
}

/// A word that a lane may touch.
#[derive(Clone, Copy)]
struct Hit {
    cell: Cell,
    lane: u32,
    /// Whether it is in the vertex of another lane, where only an index that leaves its array could lead.
    is_stray: bool,
}

/// Which vertex of a column an access means.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vertex {
    /// That of the lane.
    Own,
    Fixed(u32),
    /// The address tells at run time.
    Any,
}

/// One word of an access.
pub struct Word {
    pub offset: u32,
    /// The columns that it may lie in.
    pub choices: SmallVec<[(Column, Vertex); 1]>,
    /// Whether each lane is known to hit one of them.
    pub is_exact: bool,
    /// The lanes that may touch each word that some lane can write, as a mask with the address.
    pub touched: Vec<(u32, u32)>,
}

pub struct Resolved<'a> {
    pub access: &'a RingAccess,
    pub words: Vec<Word>,
}

#[derive(Default)]
pub struct Map {
    pub columns: Vec<Column>,
    /// Sorted by their addresses.
    cells: Vec<Cell>,
    /// The bytes from one column of vertices to the next, if each lies apart from the others.
    pub column_distance: Option<u32>,
    /// Whether its outputs are only copies, which a hull shader keeps to read them back.
    pub has_copies: bool,
}

impl Map {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let columns = Vec::from_iter(columns);
        let mut cells = Vec::new();
        for (column, &Column { start, stride, vertices, .. }) in columns.iter().enumerate() {
            cells.extend((0..vertices).map(|vertex| Cell { address: start + vertex * stride, column, vertex }));
        }
        cells.sort_by_key(|cell| cell.address);
        Self { columns, cells, column_distance: None, has_copies: false }
    }

    /// The words that an address may be.
    pub fn cells(&self, address: Reach) -> SmallVec<[Cell; 1]> {
        let [lowest, highest] = address.bounds();
        let first = self.cells.partition_point(|cell| i64::from(cell.address) < lowest);
        let within = self.cells[first..].iter().take_while(|cell| i64::from(cell.address) <= highest);
        let mut cells: SmallVec<[Cell; 1]> = within.filter(|cell| address.contains(cell.address)).copied().collect();

        // Each region has patches of its own size.
        let is_in_region = |cell: &Cell| self.columns[cell.column].patch_bytes == address.patch_bytes();
        if self.column_distance.is_some() || cells.iter().any(is_in_region) {
            cells.retain(|cell| is_in_region(cell));
        }
        // An index that is too fine to choose a column chooses a vertex, and stays among the vertices.
        let nominal = cells.iter().find(|cell| cell.address == address.at[0]).copied();
        if let (Some(distance), Some(Cell { column, .. })) = (self.column_distance, nominal)
            && self.columns[column].vertices > 1
            && address.widest_step < distance
            && address.step.is_multiple_of(self.columns[column].stride)
        {
            cells.retain(|cell| cell.column == column);
        }
        cells
    }

    pub fn resolve<'a>(&self, access: &'a RingAccess) -> Result<Resolved<'a>> {
        let words = access.offsets.iter().map(|&offset| self.resolve_word(access, offset));
        Ok(Resolved { access, words: words.collect::<Result<_>>()? })
    }

    fn resolve_word(&self, access: &RingAccess, offset: u32) -> Result<Word> {
        let lane_stride = access.lane_stride();
        let mut hits = Vec::new();
        for (lane, address) in access.word(offset) {
            self.add_hits(access, lane_stride, lane, address, &mut hits)?;
        }
        let needs_order = |hit: &&Hit| !hit.is_stray && self.columns[hit.cell.column].may_change();
        let touched = hits.iter().filter(needs_order).map(|hit| (1 << hit.lane, hit.cell.address)).collect();

        hits.sort_by_key(|hit| hit.cell.column);
        let by_column = hits.chunk_by(|one, other| one.cell.column == other.cell.column);
        let choices = by_column.map(|hits| (self.columns[hits[0].cell.column], vertex_of(hits))).collect();
        let is_exact = access.lanes.iter().all(|(_, address)| address.is_exact());
        Ok(Word { offset, choices, is_exact, touched })
    }

    /// Adds the words that one lane may touch at an address.
    fn add_hits(
        &self,
        access: &RingAccess,
        lane_stride: Option<u32>,
        lane: u32,
        address: Reach,
        hits: &mut Vec<Hit>,
    ) -> Result<()> {
        let cells = self.cells(address);
        if cells.is_empty() && !self.is_past_the_last_input(access, address) {
            return Err(outside(access.ring, address));
        }
        // No compiler makes a thread write the copy of another's control point.
        let is_own = |cell: &Cell| self.columns[cell.column].is_owned() && cell.vertex == lane;
        let writes_own_copy = access.writes && self.has_copies && cells.iter().any(is_own);

        for cell in cells {
            let column = self.columns[cell.column];
            let is_foreign = column.is_owned() && cell.vertex != lane;
            // An index that is finer than a vertex stays within the vertex that the lane has chosen by its number.
            let is_fine =
                !address.step.is_multiple_of(column.stride) && (access.writes || address.widest_step < column.stride);
            let follows_lane = || match lane_stride {
                Some(stride) => stride == column.stride,
                None => self.starts_at_home(address, lane),
            };
            let is_stray = is_foreign && is_fine && (writes_own_copy || follows_lane());

            let is_forbidden = access.writes && (is_foreign || column.is_input());
            let is_meant = if is_foreign { !is_stray } else { address.is_exact() };
            if !is_forbidden {
                hits.push(Hit { cell, lane, is_stray });
            } else if is_meant {
                return Err(not_writable(access.ring, column));
            }
        }
        Ok(())
    }

    /// A compiler unrolls a loop over the input control points further than the data lets it run. What lies behind the
    /// last one belongs to another patch, and reads as 0.
    fn is_past_the_last_input(&self, access: &RingAccess, address: Reach) -> bool {
        let continues = |column: &Column| {
            let distance = address.nominal() - i64::from(column.start);
            let has_its_patches = address.patch_bytes() == Some(column.stride * column.vertices);
            column.is_input() && has_its_patches && distance > 0 && distance % i64::from(column.stride) == 0
        };
        access.is_conditional && !access.writes && self.columns.iter().any(continues)
    }

    /// Whether an address lies in no control point if its indices are 0, or in the lane's own copy of one. A single
    /// thread may fill all the control points on chip, but no compiler makes it fill the copies.
    fn starts_at_home(&self, address: Reach, lane: u32) -> bool {
        let nominal = self.cells(Reach::by_patch(address.at));
        nominal.iter().all(|cell| {
            let column = self.columns[cell.column];
            !column.is_owned() || (cell.vertex == lane && self.has_copies)
        })
    }
}

fn vertex_of(hits: &[Hit]) -> Vertex {
    let first = hits[0].cell.vertex;
    if hits.iter().all(|hit| hit.cell.vertex == first) {
        Vertex::Fixed(first)
    } else if hits.iter().all(|hit| hit.cell.vertex == hit.lane) {
        Vertex::Own
    } else {
        Vertex::Any
    }
}

fn outside(ring: Ring, address: Reach) -> relume_ir::Error {
    match address.patch_bytes() {
        None => unresolved(ring, "its address does not show which part of a patch it means"),
        Some(_) => unresolved(ring, format_args!("the state has no input or output at byte {}", address.nominal())),
    }
}

fn not_writable(ring: Ring, column: Column) -> relume_ir::Error {
    if column.is_input() {
        unresolved(ring, "it writes an input")
    } else {
        unresolved(ring, "a thread may write the control point of another")
    }
}
