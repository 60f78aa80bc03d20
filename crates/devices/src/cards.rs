//! Shares of cards, as Volcano's vGPU agent hands them out. The kubelet only counts units, so the scheduler picks the card.

use smallvec::SmallVec;

use crate::Name;

/// The cores of one card, which are counted in percent.
pub const ALL_CORES: i64 = 100;
/// How many shares the search for one pod on one node may try.
const MAX_TRIES: usize = 20_000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Card {
    /// Its UUID.
    pub id: Name,
    /// Such as `NVIDIA-Tesla T4`.
    pub model: Name,
    /// How many shares it can hold. One that is unhealthy holds none.
    pub slots: i64,
    pub memory: i64,
    /// The agent partitions it with MIG, which Berth does not plan.
    pub is_mig: bool,
}

/// What the shares on one card come to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub shares: i64,
    pub memory: i64,
    pub cores: i64,
}

impl Load {
    pub fn of(memory: i64, cores: i64) -> Self {
        Self { shares: 1, memory, cores }
    }

    pub fn add(&mut self, other: Self, sign: i32) {
        let sign = i64::from(sign);
        self.shares += sign * other.shares;
        self.memory += sign * other.memory;
        self.cores += sign * other.cores;
    }

    pub fn and(mut self, other: Self) -> Self {
        self.add(other, 1);
        self
    }
}

/// One container's part of one card.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Share {
    /// The position of the container.
    pub container: usize,
    pub card: Name,
    pub memory: i64,
    pub cores: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Memory {
    Amount(i64),
    /// Of each card's own, rounded down.
    Percent(i64),
}

/// What one container asks of each of so many different cards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShareRequest {
    pub container: usize,
    pub cards: usize,
    pub memory: Memory,
    pub cores: i64,
}

impl ShareRequest {
    #[inline]
    pub fn load_on(self, card_memory: i64) -> Load {
        match self.memory {
            Memory::Amount(amount) => Load::of(amount, self.cores),
            Memory::Percent(percent) => Load::of(card_memory * percent / 100, self.cores),
        }
    }

    #[inline]
    pub fn fits(self, card: &Card, used: Load) -> bool {
        let with_it = used.and(self.load_on(card.memory));
        with_it.shares <= card.slots
            && with_it.memory <= card.memory
            && with_it.cores <= ALL_CORES
            && used.cores < ALL_CORES
            && (self.cores < ALL_CORES || used.shares == 0)
    }
}

/// All that a pod asks of cards.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CardRequest {
    /// In the order of the containers.
    pub shares: Vec<ShareRequest>,
    /// Words in upper case. The card's model must have one of these, if there are any, and none of those.
    pub models: Vec<Name>,
    pub not_models: Vec<Name>,
    /// The same for its UUID.
    pub ids: Vec<Name>,
    pub not_ids: Vec<Name>,
}

/// The position of a request, and that of its card.
pub type Picks = SmallVec<[(usize, usize); 8]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoCards {
    /// For the first container that cannot be served even alone.
    TooFew { wanted: usize, with_room: usize },
    /// Each container could be served, but not all.
    Conflict,
    /// The search ran out of work, so there may be a way after all.
    GaveUp,
}

impl CardRequest {
    #[inline]
    pub fn accepts(&self, card: &Card) -> bool {
        let is_model = |word: &Name| card.model.to_uppercase().contains(word.as_str());
        !card.is_mig
            && (self.models.is_empty() || self.models.iter().any(is_model))
            && !self.not_models.iter().any(is_model)
            && (self.ids.is_empty() || self.ids.contains(&card.id))
            && !self.not_ids.contains(&card.id)
    }

    /// Whether [`Self::choose`] finds a way.
    #[inline]
    pub fn check(&self, cards: &[Card], loads: &[Load], is_open: impl Fn(usize) -> bool) -> Result<(), NoCards> {
        for request in &self.shares {
            let fits = |&card: &usize| request.fits(&cards[card], loads[card]) && self.accepts(&cards[card]);
            let with_room = (0..cards.len()).filter(fits).filter(|&card| is_open(card)).take(request.cards).count();
            if with_room < request.cards {
                return Err(NoCards::TooFew { wanted: request.cards, with_room });
            }
        }
        if self.shares.len() > 1 { self.search(cards, loads, &is_open, &|_, _, _| 0).map(drop) } else { Ok(()) }
    }

    /// Cards for every container. Each takes those of the lowest `rank` that leave the later containers a way.
    ///
    /// `rank` gets a card's position, its load, and what the share would add. A tie goes to the first card.
    #[inline]
    pub fn choose(
        &self,
        cards: &[Card],
        loads: &[Load],
        is_open: impl Fn(usize) -> bool,
        rank: impl Fn(usize, Load, Load) -> i64,
    ) -> Result<Picks, NoCards> {
        if let [request @ ShareRequest { cards: 1, .. }] = self.shares[..] {
            let fits = |&card: &usize| request.fits(&cards[card], loads[card]) && self.accepts(&cards[card]);
            let open = (0..cards.len()).filter(fits).filter(|&card| is_open(card));
            let best = open.min_by_key(|&card| rank(card, loads[card], request.load_on(cards[card].memory)));
            return best.map(|card| Picks::from_elem((0, card), 1)).ok_or(NoCards::TooFew { wanted: 1, with_room: 0 });
        }
        self.check(cards, loads, &is_open)?;
        // The search that `check` made has ended in time, so it is the way out if this one does not.
        self.search(cards, loads, &is_open, &rank).or_else(|_| self.search(cards, loads, &is_open, &|_, _, _| 0))
    }

    pub fn shares_of(&self, picks: &Picks, cards: &[Card]) -> Vec<Share> {
        let share = |&(request, card): &(usize, usize)| {
            let (request, card) = (self.shares[request], &cards[card]);
            let Load { memory, cores, .. } = request.load_on(card.memory);
            Share { container: request.container, card: card.id.clone(), memory, cores }
        };
        picks.iter().map(share).collect()
    }

    fn search(
        &self,
        cards: &[Card],
        loads: &[Load],
        is_open: &dyn Fn(usize) -> bool,
        rank: &dyn Fn(usize, Load, Load) -> i64,
    ) -> Result<Picks, NoCards> {
        let open = (0..cards.len()).filter(|&card| self.accepts(&cards[card]) && is_open(card)).collect();
        let (loads, picks) = (loads.into(), Picks::new());
        let mut search = Search { requests: &self.shares, cards, open, rank, loads, picks, tries: 0 };
        if search.serve(0)? { Ok(search.picks) } else { Err(NoCards::Conflict) }
    }
}

struct Search<'a> {
    requests: &'a [ShareRequest],
    cards: &'a [Card],
    open: SmallVec<[usize; 8]>,
    rank: &'a dyn Fn(usize, Load, Load) -> i64,
    loads: SmallVec<[Load; 8]>,
    picks: Picks,
    tries: usize,
}

impl Search<'_> {
    /// Serves the containers from this one on.
    fn serve(&mut self, position: usize) -> Result<bool, NoCards> {
        let Some(&request) = self.requests.get(position) else { return Ok(true) };
        let mut order = self.open.clone();
        order.retain(|card| request.fits(&self.cards[*card], self.loads[*card]));
        order.sort_by_key(|&card| (self.rank)(card, self.loads[card], request.load_on(self.cards[card].memory)));
        self.pick(position, request.cards, &order)
    }

    fn pick(&mut self, position: usize, count: usize, order: &[usize]) -> Result<bool, NoCards> {
        if count == 0 {
            return self.serve(position + 1);
        }
        let state =
            |search: &Self, card: usize| (search.cards[card].memory, search.cards[card].slots, search.loads[card]);
        for (place, &card) in order.iter().enumerate().take((order.len() + 1).saturating_sub(count)) {
            // A twin of a card that has been tried would fare the same.
            if order[..place].iter().any(|&earlier| state(self, earlier) == state(self, card)) {
                continue;
            }
            self.tries += 1;
            if self.tries > MAX_TRIES {
                return Err(NoCards::GaveUp);
            }
            let load = self.requests[position].load_on(self.cards[card].memory);
            self.loads[card].add(load, 1);
            self.picks.push((position, card));
            if self.pick(position, count - 1, &order[place + 1..])? {
                return Ok(true);
            }
            self.picks.pop();
            self.loads[card].add(load, -1);
        }
        Ok(false)
    }
}
