//! Turns the tree's XML into tables in flash, so that the robot needs no XML reader.

use std::{env, error::Error, fs, path::Path};

const TREE: &str = "../../crates/worlds/src/delfly/window.xml";

fn main() -> Result<(), Box<dyn Error>> {
    let tree = retrim_tree::Loader::new().load_file(TREE)?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("window.rs"), tree.to_rust()?)?;
    println!("cargo::rerun-if-changed={TREE}");
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", env!("CARGO_MANIFEST_DIR"));
    println!("cargo::rustc-link-arg=-Tlink.x");
    Ok(())
}
