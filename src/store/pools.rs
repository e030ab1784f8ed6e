//! The record of each pool.

use super::reader::Store;
use super::turn::Turn;
use super::writer::Writer;
use super::{keys, packed};
use crate::coverage::Pool;
use crate::database::{Damage, Found, Read, Write};
use anyhow::Result;
use ipnet::IpNet;

pub const POOLS_PER_TURN: usize = 1024;

pub(super) fn read(pool: &IpNet) -> Read {
    Read::Field(keys::POOLS.into(), pool.to_string())
}

pub(super) fn decode(found: Found) -> Result<Pool, Damage> {
    match found.bytes().ok_or_else(|| Damage::wrong_type(keys::POOLS))?[..] {
        [] => Ok(Pool::default()),
        ref bytes => postcard::from_bytes(bytes).map_err(|_| Damage::unreadable(keys::POOLS)),
    }
}

impl Turn<'_> {
    /// Lets `change` at each of `pools`, by its index.
    pub async fn change_pools(&mut self, pools: &[IpNet], mut change: impl FnMut(usize, &mut Pool)) -> Result<()> {
        if pools.is_empty() {
            return Ok(());
        }
        self.prefetch_state();
        let (found, state) = (self.fetch(&Vec::from_iter(pools.iter().map(read))).await?, self.state().await?);
        for (index, found) in found.into_iter().enumerate() {
            let Ok(before) = decode(found).map_err(|damage| self.report(damage)) else { continue };
            let (mut pool, field) = (before.clone(), pools[index].to_string());
            change(index, &mut pool);
            if pool != before {
                state.kept_from.inspect(|&time| pool.keep_from(time));
                self.write(match pool == Pool::default() {
                    true => Write::HashRemove(keys::POOLS.into(), vec![field]),
                    false => Write::HashSet(keys::POOLS.into(), field, packed::bytes(&pool)),
                });
            }
        }
        Ok(())
    }
}

impl Writer {
    pub async fn change_all_pools(&mut self, pools: &[IpNet], change: impl Fn(&mut Pool)) -> Result<()> {
        for pools in pools.chunks(POOLS_PER_TURN) {
            self.take_turn(async |turn| turn.change_pools(pools, |_, pool| change(pool)).await).await?;
        }
        Ok(())
    }
}

impl Store {
    /// Every pool that has a record.
    pub async fn pools(&self) -> Result<Vec<(IpNet, Pool)>> {
        let [found] = self.fetch_array([Read::Hash(keys::POOLS.into())]).await?;
        let mut items = found.members().ok_or_else(|| Damage::wrong_type(keys::POOLS))?.into_iter();
        let pool = |(name, bytes): (Vec<u8>, _)| Ok((String::from_utf8(name)?.parse()?, decode(Found::Bytes(bytes))?));
        std::iter::from_fn(|| items.next().zip(items.next())).map(pool).collect()
    }
}
