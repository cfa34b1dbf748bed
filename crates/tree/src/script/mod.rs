//! The script language of BehaviorTree.CPP.

mod lexer;
mod parser;

pub use lexer::{Kind, Token, tokens};
pub(crate) use parser::{Tables, parse};
