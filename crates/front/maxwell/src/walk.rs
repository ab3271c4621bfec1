//! Following the control flow, and turning the warp's stack of branch tokens into plain edges.
//!
//! For one thread, a pop discards tokens down to the nearest of its kind and jumps to that one's target. So the walk
//! visits pairs of an address and a stack. Code that is reached with several stacks, as a subroutine is, appears once
//! for each.

mod interlock;

use std::collections::{BTreeMap, BTreeSet};

use relume_ir::{Error, Place, Result};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub use self::interlock::Interlock;
use crate::container::Program;
use crate::decode::choices::FlagTest;
use crate::decode::{Field, Guard, INSTRUCTION_BYTES, Instruction, Mnemonic, skip_scheduling_word};
use crate::header::Stage;

/// The most instructions of a shader, with those of a subroutine counted for each call.
const MAX_INSTRUCTIONS: usize = 1 << 18;
/// The most tokens on the stack.
const MAX_TOKENS: u32 = 256;
/// The most entries of all jump tables together, with those in a subroutine counted for each call.
const MAX_TABLE_ENTRIES: usize = 1 << 18;

/// The values that the register of each indirect branch is known to take, by the branch's address.
pub type Targets = BTreeMap<u32, BTreeSet<u32>>;

/// The index of a [`Node`]. The entry is 0.
pub type NodeId = usize;

/// Where an instruction branches to.
#[derive(Clone, Debug)]
pub enum Branch {
    To(NodeId),
    Exit,
    /// By the value of register A.
    Table(Vec<(u32, NodeId)>),
}

#[derive(Clone, Debug)]
pub struct Node {
    pub inst: Instruction,
    stack: StackId,
    /// What follows unless the branch is taken.
    pub next: Option<NodeId>,
    pub branch: Option<Branch>,
    /// Where the lanes meet again, for an instruction that says so.
    pub join: Option<NodeId>,
    /// Whether control arrives other than from the instruction before.
    pub starts_block: bool,
    /// What a call stands for, if its subroutine is not followed.
    pub interlock: Option<Interlock>,
}

impl Node {
    pub fn successors(&self) -> impl Iterator<Item = NodeId> {
        let (target, table) = match &self.branch {
            Some(Branch::To(target)) => (Some(*target), &[][..]),
            Some(Branch::Table(table)) => (None, &table[..]),
            _ => (None, &[][..]),
        };
        self.next.into_iter().chain(target).chain(table.iter().map(|&(_, target)| target))
    }
}

pub struct Graph {
    pub nodes: Vec<Node>,
}

impl Graph {
    /// The instruction after one, if it is in the same block.
    pub fn following(&self, node: &Node) -> Option<&Node> {
        let next = &self.nodes[node.next?];
        if next.starts_block { None } else { Some(next) }
    }

    pub fn insts(&self) -> impl Iterator<Item = &Instruction> {
        self.nodes.iter().map(|node| &node.inst)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum TokenKind {
    Sync,
    Break,
    Continue,
    Return,
    LongJump,
    Exit,
}

/// The index of the top [`Token`], if there is one.
type StackId = Option<u32>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Token {
    kind: TokenKind,
    target: u32,
    below: StackId,
    depth: u32,
}

struct Walker<'a> {
    code: &'a [u8],
    /// Where the code of vertex program A starts.
    start_of_a: Option<u32>,
    is_fragment: bool,
    /// What the subroutines turned out to be, by their addresses.
    interlocks: FxHashMap<u32, Option<Interlock>>,
    table_entries: usize,
    targets: &'a Targets,
    nodes: Vec<Node>,
    node_ids: FxHashMap<(u32, StackId), NodeId>,
    tokens: Vec<Token>,
    token_ids: FxHashMap<Token, u32>,
}

pub fn walk(program: &Program, targets: &Targets) -> Result<Graph> {
    let mut walker = Walker::new(program, targets);
    walker.add_entry()?;
    walker.follow_all()?;
    walker.find_joins();
    Ok(Graph { nodes: walker.nodes })
}

impl<'a> Walker<'a> {
    fn new(program: &Program<'a>, targets: &'a Targets) -> Self {
        /// Raw code may run far past the end of its shader.
        const MOST_EXPECTED: usize = 4096;
        let expected = MOST_EXPECTED.min(program.code.len() / INSTRUCTION_BYTES as usize);
        Self {
            code: program.code,
            start_of_a: program.vertex_a.map(|first| first.start),
            is_fragment: program.header.stage() == Stage::Fragment,
            interlocks: FxHashMap::default(),
            table_entries: 0,
            targets,
            nodes: Vec::with_capacity(expected),
            node_ids: FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher),
            tokens: Vec::new(),
            token_ids: FxHashMap::default(),
        }
    }

    fn add_entry(&mut self) -> Result<NodeId> {
        let Some(start) = self.start_of_a else { return self.node(0, None, true) };
        // Program A ends in a jump to B, as if it had pushed a token for that.
        let stack = self.token(TokenKind::Exit, 0, None)?;
        self.node(start, stack, true)
    }

    /// Gives each node its successors, which adds more nodes.
    fn follow_all(&mut self) -> Result<()> {
        let mut id = 0;
        while let Some(&Node { inst, stack, .. }) = self.nodes.get(id) {
            let interlock = self.interlock(inst);
            let (next, branch) = match interlock {
                Some(_) => (Some(self.node(inst.address + INSTRUCTION_BYTES, stack, false)?), None),
                None => self.follow(inst, stack)?,
            };
            let node = &mut self.nodes[id];
            node.interlock = interlock;
            node.next = next;
            node.branch = branch;
            id += 1;
        }
        Ok(())
    }

    fn find_joins(&mut self) {
        for id in 0..self.nodes.len() {
            let Node { inst, stack, .. } = self.nodes[id];
            if matches!(inst.mnemonic(), Mnemonic::SSY | Mnemonic::PBK)
                && let Some(&join) = self.node_ids.get(&(skip_scheduling_word(inst.target()), stack))
                && self.nodes[join].starts_block
            {
                self.nodes[id].join = Some(join);
            }
        }
    }
    /// The node of an address with a stack. A new one is followed later.
    fn node(&mut self, address: u32, stack: StackId, is_target: bool) -> Result<NodeId> {
        let address = skip_scheduling_word(address);
        if let Some(&id) = self.node_ids.get(&(address, stack)) {
            self.nodes[id].starts_block = true;
            return Ok(id);
        }
        if self.nodes.len() == MAX_INSTRUCTIONS {
            return Err(Error::limit(format!("the shader has more than {MAX_INSTRUCTIONS} instructions")));
        }
        let Some(decoded) = Instruction::fetch(self.code, address) else {
            return Err(Error::malformed(format!("control goes to {address:#x}, which is no instruction of the code")));
        };
        let inst = decoded?;
        self.node_ids.insert((address, stack), self.nodes.len());
        self.nodes.push(Node {
            inst,
            stack,
            next: None,
            branch: None,
            join: None,
            starts_block: is_target,
            interlock: None,
        });
        Ok(self.nodes.len() - 1)
    }

    /// What an instruction stands for, if it calls a subroutine that takes or gives back the fragment's lock.
    fn interlock(&mut self, inst: Instruction) -> Option<Interlock> {
        let is_call = matches!(inst.mnemonic(), Mnemonic::CAL | Mnemonic::JCAL) && !inst.is(Field::FromConst);
        if !is_call || !self.is_fragment {
            return None;
        }
        *self.interlocks.entry(inst.target()).or_insert_with_key(|&start| Interlock::of_subroutine(self.code, start))
    }

    /// The address that a branch names. An absolute one counts from the start of its own program.
    fn target(&self, inst: Instruction) -> u32 {
        match self.start_of_a {
            Some(start) if inst.address >= start && inst.find(Field::Abs).is_some() => {
                inst.target().wrapping_add(start)
            }
            _ => inst.target(),
        }
    }

    /// The successors of an instruction: the one that control falls into, and its branch.
    fn follow(&mut self, inst: Instruction, stack: StackId) -> Result<(Option<NodeId>, Option<Branch>)> {
        // An instruction that cannot be decoded has a place of its own.
        let blame = |error: Error| if error.place() == Place::Whole { inst.blame(error) } else { error };
        let test = inst.find_choice(Field::Test).unwrap_or(FlagTest::T);
        let is_never = inst.guard() == Guard::NEVER || is_never_true(test);
        let is_always = inst.guard() == Guard::ALWAYS && test == FlagTest::T;
        let after = inst.address + INSTRUCTION_BYTES;
        let stack = self.push(inst, stack).map_err(blame)?;
        let branch = if is_never { None } else { self.branch(inst, stack).map_err(blame)? };
        if branch.is_some() && is_always {
            return Ok((None, branch));
        }
        // Nothing need follow a discard.
        if inst.mnemonic() == Mnemonic::KIL && is_always && !self.has_code_at(after) {
            return Ok((None, None));
        }
        Ok((Some(self.node(after, stack, branch.is_some()).map_err(blame)?), branch))
    }

    fn has_code_at(&self, address: u32) -> bool {
        matches!(Instruction::fetch(self.code, skip_scheduling_word(address)), Some(Ok(inst)) if !inst.is_closing_branch())
    }

    /// The stack after an instruction's push, if it has one.
    fn push(&mut self, inst: Instruction, below: StackId) -> Result<StackId> {
        if inst.is(Field::FromConst) {
            return Err(Error::unsupported("the target lies in a constant bank"));
        }
        let (kind, target) = match inst.mnemonic() {
            Mnemonic::SSY => (TokenKind::Sync, inst.target()),
            Mnemonic::PBK => (TokenKind::Break, inst.target()),
            Mnemonic::PCNT => (TokenKind::Continue, inst.target()),
            Mnemonic::PRET => (TokenKind::Return, inst.target()),
            Mnemonic::PLONGJMP => (TokenKind::LongJump, inst.target()),
            Mnemonic::PEXIT => (TokenKind::Exit, inst.target()),
            Mnemonic::CAL | Mnemonic::JCAL => (TokenKind::Return, inst.address + INSTRUCTION_BYTES),
            _ => return Ok(below),
        };
        self.token(kind, target, below)
    }

    /// The stack with one more token.
    fn token(&mut self, kind: TokenKind, target: u32, below: StackId) -> Result<StackId> {
        let depth = below.map_or(0, |top| self.tokens[top as usize].depth) + 1;
        if depth > MAX_TOKENS {
            return Err(Error::limit(format!("the stack grows past {MAX_TOKENS} tokens, as in a recursion")));
        }
        let token = Token { kind, target, below, depth };
        Ok(Some(*self.token_ids.entry(token).or_insert_with(|| {
            self.tokens.push(token);
            self.tokens.len() as u32 - 1
        })))
    }

    fn nearest(&self, stack: StackId, kind: TokenKind) -> Option<Token> {
        let token = |id: StackId| id.map(|id| self.tokens[id as usize]);
        std::iter::successors(token(stack), |above| token(above.below)).find(|token| token.kind == kind)
    }

    fn table(&mut self, inst: Instruction, stack: StackId) -> Result<Branch> {
        let mut entries = Vec::new();
        for &value in self.targets.get(&inst.address).into_iter().flatten() {
            entries.push((value, self.node(self.target(inst).wrapping_add(value), stack, true)?));
        }
        self.table_entries += entries.len();
        if self.table_entries > MAX_TABLE_ENTRIES {
            return Err(Error::limit(format!("the jump tables have more than {MAX_TABLE_ENTRIES} entries in all")));
        }
        Ok(Branch::Table(entries))
    }

    fn branch(&mut self, inst: Instruction, stack: StackId) -> Result<Option<Branch>> {
        use Mnemonic::*;
        let kind = match inst.mnemonic() {
            BRA | JMP | CAL | JCAL => return Ok(Some(Branch::To(self.node(self.target(inst), stack, true)?))),
            BRX | JMX => return self.table(inst, stack).map(Some),
            SYNC => TokenKind::Sync,
            BRK => TokenKind::Break,
            CONT => TokenKind::Continue,
            RET => TokenKind::Return,
            LONGJMP => TokenKind::LongJump,
            EXIT => TokenKind::Exit,
            _ => return Ok(None),
        };
        match self.nearest(stack, kind) {
            Some(token) => Ok(Some(Branch::To(self.node(token.target, token.below, true)?))),
            None if kind == TokenKind::Exit => Ok(Some(Branch::Exit)),
            None => Err(Error::malformed("the stack holds no token to pop")),
        }
    }
}

/// `FCSM_TR` asks whether a vertex may be culled early, which is only an optimization.
pub fn is_never_true(test: FlagTest) -> bool {
    matches!(test, FlagTest::F | FlagTest::FcsmTr)
}
