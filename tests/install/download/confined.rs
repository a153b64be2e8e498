//! Installing for a confined configuration.

use super::site::Site;
use opgraph::Confinement;
use opgraph::config::LoadOptions;
use opgraph::diag::Code;
use opgraph::state::State;

async fn prepare(site: &Site, confinement: &Confinement) -> Result<(), Code> {
    let options = LoadOptions::new().confine(confinement);
    let prepared = site.installer().prepare(&options, &State::default()).await;
    prepared.map(drop).map_err(|errors| errors[0].code())
}

#[tokio::test]
async fn only_what_is_allowed_is_fetched() {
    let site = Site::new();
    let confinement = Confinement::new().allow_folder(site.world.path("stack"));
    site.publish("1.0.0");
    site.require("acme/demo", "1.0.0");
    assert_eq!(prepare(&site, &confinement).await, Err(Code::Confined));
    let url = site.serve_module("one");
    site.call(&url, None);
    assert_eq!(prepare(&site, &confinement).await, Err(Code::Confined));
    assert_eq!(site.downloads(), 0);
    assert_eq!(prepare(&site, &confinement.allow_module_source(&url)).await, Ok(()));
    assert_eq!(site.downloads(), 1);
}

#[tokio::test]
async fn modules_are_not_written_through_a_link_to_the_outside() {
    let site = Site::new();
    let url = site.serve_module("one");
    site.call(&url, None);
    site.world.write("neighbour/kept", "");
    std::os::unix::fs::symlink("../neighbour", site.world.path("stack/.terraform")).unwrap();
    let confinement = Confinement::new().allow_folder(site.world.path("stack"));
    assert_eq!(prepare(&site, &confinement.allow_module_source(&url)).await, Err(Code::Confined));
    assert!(!site.world.path("neighbour/modules").exists());
}
