//! Where there is no keeper, there is none to hand on.

#[derive(Debug)]
pub struct Lease(());

impl Lease {
    pub fn begin() -> Self {
        Self(())
    }

    pub fn end(self) -> impl Future<Output = ()> {
        let Self(()) = self;
        std::future::ready(())
    }
}
