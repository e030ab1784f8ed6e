//! An edit to a string that holds one record a line.

#[derive(Default)]
pub(super) struct ListEdit {
    /// Records joined by newlines.
    pub added: Vec<u8>,
    pub removed: Vec<Vec<u8>>,
}

impl ListEdit {
    /// Each removal takes one record, even where the list has two that are the same.
    pub fn applied_to(mut self, list: &[u8]) -> Vec<u8> {
        self.removed.sort_unstable();
        let mut taken = vec![false; self.removed.len()];
        let mut records: Vec<&[u8]> = list.split(|&byte| byte == b'\n').collect();
        records.retain(|&record| {
            let from = self.removed.partition_point(|other| other[..] < *record);
            let mut twins = (from..taken.len()).take_while(|&index| self.removed[index] == record);
            twins.find(|&index| !taken[index]).map(|index| taken[index] = true).is_none()
        });
        records.extend(self.added.split(|&byte| byte == b'\n'));
        records.retain(|record| !record.is_empty());
        records.join(&b'\n')
    }
}
