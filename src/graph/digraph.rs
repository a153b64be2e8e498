//! Plain directed graphs over numbers. Nothing here recurses, so depth costs no stack.

/// Each node's edges, stored one after another.
pub(crate) struct Digraph {
    starts: Vec<u32>,
    targets: Vec<u32>,
}

const UNSEEN: u32 = u32::MAX;

impl Digraph {
    /// `edges` is called twice and must give the same pairs of source and target. Their order is kept.
    pub fn new<I: Iterator<Item = (usize, usize)>>(nodes: usize, edges: impl Fn() -> I) -> Self {
        let mut starts = vec![0_u32; nodes + 2];
        edges().for_each(|(source, _)| starts[source + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut targets = vec![0; starts[nodes + 1] as usize];
        for (source, target) in edges() {
            targets[starts[source + 1] as usize] = target as u32;
            starts[source + 1] += 1;
        }
        starts.pop();
        Self { starts, targets }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn targets(&self, node: usize) -> impl Iterator<Item = usize> {
        self.targets[self.starts[node] as usize..self.starts[node + 1] as usize]
            .iter()
            .map(|target| *target as usize)
    }

    /// The nodes that the roots reach, each after its targets; or a cycle, in the direction of the edges.
    pub fn post_order(&self, roots: impl Iterator<Item = usize>) -> Result<Vec<usize>, Vec<usize>> {
        #[derive(Clone, Copy, PartialEq)]
        enum Mark {
            New,
            OnPath,
            Done,
        }
        let mut marks = vec![Mark::New; self.len()];
        let mut order = Vec::with_capacity(self.len());
        let mut path = Vec::new();
        for root in roots {
            if marks[root] == Mark::New {
                marks[root] = Mark::OnPath;
                path.push((root, self.targets(root)));
            }
            while let Some((node, targets)) = path.last_mut() {
                let node = *node;
                match targets.find(|target| marks[*target] != Mark::Done) {
                    Some(target) if marks[target] == Mark::OnPath => {
                        return Err(path
                            .iter()
                            .map(|(node, _)| *node)
                            .skip_while(|node| *node != target)
                            .collect());
                    }
                    Some(target) => {
                        marks[target] = Mark::OnPath;
                        path.push((target, self.targets(target)));
                    }
                    None => {
                        marks[node] = Mark::Done;
                        order.push(node);
                        path.pop();
                    }
                }
            }
        }
        Ok(order)
    }

    /// For each node, the number of its strongly connected component.
    pub fn components(&self) -> Vec<u32> {
        let mut component = vec![UNSEEN; self.len()];
        let mut arrival = vec![UNSEEN; self.len()];
        let mut lowest = vec![UNSEEN; self.len()];
        let mut unassigned = Vec::new();
        let mut path = Vec::new();
        let mut clock = 0;
        for root in 0..self.len() {
            let mut entering = (arrival[root] == UNSEEN).then_some(root);
            loop {
                if let Some(node) = entering.take() {
                    (arrival[node], lowest[node]) = (clock, clock);
                    clock += 1;
                    unassigned.push(node);
                    path.push((node, self.targets(node)));
                }
                let Some((node, targets)) = path.last_mut() else { break };
                let node = *node;
                match targets.next() {
                    Some(target) if arrival[target] == UNSEEN => entering = Some(target),
                    Some(target) if component[target] == UNSEEN => {
                        lowest[node] = lowest[node].min(arrival[target])
                    }
                    Some(_) => {}
                    None => {
                        path.pop();
                        if let Some((parent, _)) = path.last() {
                            lowest[*parent] = lowest[*parent].min(lowest[node]);
                        }
                        while lowest[node] == arrival[node] && component[node] == UNSEEN {
                            unassigned
                                .pop()
                                .into_iter()
                                .for_each(|member| component[member] = arrival[node]);
                        }
                    }
                }
            }
        }
        component
    }
}
