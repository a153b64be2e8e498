//! Plain directed graphs. Nothing here recurses, so depth costs no stack.

use crate::ids::{Id, IdVec, id_type};

id_type! {
    /// A strongly connected component: vertices that can all reach each other.
    pub(crate) struct Component;
}

/// Vertices of type `V`, and edges that each have a label of type `L`.
pub(crate) struct Digraph<V, L = ()> {
    /// The edges that leave the vertex at position `n` are `edges[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    edges: Vec<(V, L)>,
}

/// An empty list with room for the edges of most graphs of this size, since growing would copy them.
pub(crate) fn edge_list<V>(vertices: usize) -> Vec<(V, V)> {
    Vec::with_capacity(3 * vertices)
}

impl<V: Id> Digraph<V> {
    /// Takes the source and the target of each edge, and keeps their order.
    pub fn new(vertices: usize, edges: impl Iterator<Item = (V, V)>) -> Self {
        let mut list = edge_list(vertices);
        edges.for_each(|edge| list.push(edge));
        Self::of(vertices, &list)
    }

    /// The same, for edges that are in a list already.
    pub fn of(vertices: usize, edges: &[(V, V)]) -> Self {
        Self::labelled(vertices, edges.iter().map(|&(source, target)| (source, target, ())))
    }
}

impl<V: Id, L: Copy> Digraph<V, L> {
    /// Goes through the edges twice, so that they need never be in a list of their own.
    pub fn labelled(vertices: usize, edges: impl Iterator<Item = (V, V, L)> + Clone) -> Self {
        let mut starts = vec![0_u32; vertices + 1];
        let mut any = None;
        for (source, target, label) in edges.clone() {
            starts[source.index() + 1] += 1;
            any = Some((target, label));
        }
        for vertex in 0..vertices {
            starts[vertex + 1] += starts[vertex];
        }
        let mut next_free = starts.clone();
        let mut sorted = any.map_or_else(Vec::new, |any| vec![any; starts[vertices] as usize]);
        for (source, target, label) in edges {
            sorted[next_free[source.index()] as usize] = (target, label);
            next_free[source.index()] += 1;
        }
        Self { starts, edges: sorted }
    }

    pub fn vertices(&self) -> impl ExactSizeIterator<Item = V> + use<V, L> {
        (0..self.starts.len() - 1).map(V::new)
    }

    /// The target and label of each edge that leaves a vertex.
    pub fn edges(&self, source: V) -> &[(V, L)] {
        let start = self.starts[source.index()] as usize;
        let end = self.starts[source.index() + 1] as usize;
        &self.edges[start..end]
    }

    pub fn targets(&self, source: V) -> impl Iterator<Item = V> {
        self.edges(source).iter().map(|(target, _)| *target)
    }

    /// The vertices that the roots reach, each after its targets; or a cycle, in the direction of
    /// the edges.
    pub fn post_order(&self, roots: impl Iterator<Item = V>) -> Result<Vec<V>, Vec<V>> {
        #[derive(Clone, Copy, PartialEq)]
        enum Mark {
            New,
            OnPath,
            Done,
        }
        let mut marks: IdVec<V, Mark> = IdVec::filled(Mark::New, self.vertices().len());
        let mut order = Vec::with_capacity(marks.len());
        let mut path = Vec::new();
        for root in roots {
            if marks[root] == Mark::New {
                marks[root] = Mark::OnPath;
                path.push((root, self.targets(root)));
            }
            while let Some((vertex, targets)) = path.last_mut() {
                let vertex = *vertex;
                match targets.find(|target| marks[*target] != Mark::Done) {
                    Some(target) if marks[target] == Mark::OnPath => {
                        let on_path = path.iter().map(|(vertex, _)| *vertex);
                        return Err(on_path.skip_while(|vertex| *vertex != target).collect());
                    }
                    Some(target) => {
                        marks[target] = Mark::OnPath;
                        path.push((target, self.targets(target)));
                    }
                    None => {
                        marks[vertex] = Mark::Done;
                        order.push(vertex);
                        path.pop();
                    }
                }
            }
        }
        Ok(order)
    }

    /// The component of each vertex, by Tarjan's algorithm.
    pub fn components(&self) -> IdVec<V, Component> {
        const UNSEEN: u32 = u32::MAX;
        let count = self.vertices().len();
        let mut arrival: IdVec<V, u32> = IdVec::filled(UNSEEN, count);
        // The earliest arrival that each vertex is known to lead back to.
        let mut lowest = arrival.clone();
        let mut components: IdVec<V, Option<Component>> = IdVec::filled(None, count);
        let mut unassigned = Vec::new();
        let mut path = Vec::new();
        let mut clock = 0;
        for root in self.vertices() {
            if arrival[root] == UNSEEN {
                path.push((root, self.targets(root)));
            }
            while let Some((vertex, targets)) = path.last_mut() {
                let vertex = *vertex;
                if arrival[vertex] == UNSEEN {
                    arrival[vertex] = clock;
                    lowest[vertex] = clock;
                    clock += 1;
                    unassigned.push(vertex);
                }
                if let Some(target) = targets.next() {
                    if arrival[target] == UNSEEN {
                        path.push((target, self.targets(target)));
                    } else if components[target].is_none() {
                        lowest[vertex] = lowest[vertex].min(arrival[target]);
                    }
                    continue;
                }
                path.pop();
                if let Some((parent, _)) = path.last() {
                    lowest[*parent] = lowest[*parent].min(lowest[vertex]);
                }
                if lowest[vertex] == arrival[vertex] {
                    while let Some(member) =
                        unassigned.pop_if(|last| arrival[*last] >= arrival[vertex])
                    {
                        components[member] = Some(Component::new(vertex.index()));
                    }
                }
            }
        }
        components.values().iter().flatten().copied().collect()
    }
}
