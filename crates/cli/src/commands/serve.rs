//! `retrim serve`

use std::net::IpAddr;

use qrcode::QrCode;
use qrcode::render::unicode::Dense1x2;

use crate::serve::Server;
use crate::{Context, Result, interrupt, output};

#[derive(clap::Args)]
pub struct Serve {
    /// The port; 0 takes any free one [default: 8750, or a free one if that is taken]
    #[arg(long)]
    port: Option<u16>,
    /// Open the page to the network, behind a random token: on every address of this machine, or on this one
    #[arg(long, value_name = "ADDRESS", num_args = 0..=1, default_missing_value = "0.0.0.0")]
    network: Option<IpAddr>,
}

impl Serve {
    pub fn run(self, context: &Context) -> Result<()> {
        interrupt::listen()?;
        let mut study = context.open()?;
        super::rehearse::if_needed(&mut study)?;
        let server = Server::bind(study, self.network, self.port)?;
        let links = server.links();
        if self.network.is_some() {
            // Colours are forced on a terminal, since not every phone reads a code that is light on dark.
            let code = links.first().and_then(|link| QrCode::new(link).ok());
            code.inspect(|code| output::black_on_white(&code.render::<Dense1x2>().build()));
            output::message(
                "Anyone who has the link can record trials. It is not encrypted, and ends with this server.",
            );
        }
        context.print(&serde_json::json!({ "url": links.first(), "links": links }), || links.join("\n"))?;
        output::message("The operator's page is at that link. Ctrl-C ends it.");
        server.run(&interrupt::requested)
    }
}
