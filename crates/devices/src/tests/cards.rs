use fastrand::Rng;

use super::seeds;
use crate::cards::*;

fn card(id: &str, slots: i64, memory: i64) -> Card {
    Card { id: id.into(), model: "NVIDIA-Tesla T4".into(), slots, memory, is_mig: false }
}

/// `shares` has the memory and cores of each share on each card, in the order of their arrival.
fn is_sound(cards: &[Card], shares: &[Vec<(i64, i64)>]) -> bool {
    cards.iter().zip(shares).all(|(card, shares)| {
        let cores_before_last: i64 = shares.iter().rev().skip(1).map(|(_, cores)| cores).sum();
        shares.len() as i64 <= card.slots
            && shares.iter().map(|(memory, _)| memory).sum::<i64>() <= card.memory
            && shares.iter().map(|(_, cores)| cores).sum::<i64>() <= 100
            && cores_before_last < 100
            && (shares.len() == 1 || shares.iter().all(|&(_, cores)| cores < 100))
    })
}

fn can_be_served(cards: &[Card], shares: &[Vec<(i64, i64)>], requests: &[ShareRequest]) -> bool {
    let Some((request, later)) = requests.split_first() else { return true };
    (0..1_u32 << cards.len()).filter(|set| set.count_ones() as usize == request.cards).any(|set| {
        let mut shares = shares.to_vec();
        for position in (0..cards.len()).filter(|position| set >> position & 1 == 1) {
            let memory = match request.memory {
                Memory::Amount(amount) => amount,
                Memory::Percent(percent) => cards[position].memory * percent / 100,
            };
            shares[position].push((memory, request.cores));
        }
        is_sound(cards, &shares) && can_be_served(cards, &shares, later)
    })
}

#[test]
fn no_card_is_overdrawn_and_a_pod_is_refused_only_if_brute_force_finds_nothing() {
    let mut conflicts = 0;
    for seed in seeds(500) {
        let rng = &mut Rng::with_seed(seed);
        let random_card = |id: usize| card(&id.to_string(), rng.i64(2..6), 10 + 5 * rng.i64(0..2));
        let cards: Vec<Card> = (0..1 + seed as usize % 4).map(random_card).collect();
        let (mut shares, mut loads) = (vec![Vec::new(); cards.len()], vec![Load::default(); cards.len()]);
        for _ in 0..6 {
            let requests = (0..rng.usize(1..=3)).map(|container| ShareRequest {
                container,
                cards: [1, 1, 1, 2][rng.usize(..4)],
                memory: if rng.u8(..4) == 0 {
                    Memory::Percent(rng.i64(1..=100))
                } else {
                    Memory::Amount(rng.i64(1..8))
                },
                cores: [0, 0, 0, 30, 50, 100][rng.usize(..6)],
            });
            let request = CardRequest { shares: requests.collect(), ..CardRequest::default() };
            let chosen = request.choose(&cards, &loads, |_| true, |_, load, _| -load.memory);
            assert_eq!(chosen.is_ok(), can_be_served(&cards, &shares, &request.shares), "seed {seed}");
            assert_eq!(chosen.is_ok(), request.check(&cards, &loads, |_| true).is_ok(), "seed {seed}");
            conflicts += u32::from(chosen == Err(NoCards::Conflict));
            for share in request.shares_of(&chosen.unwrap_or_default(), &cards) {
                let position: usize = share.card.parse().unwrap();
                shares[position].push((share.memory, share.cores));
                loads[position].add(Load::of(share.memory, share.cores), 1);
            }
            assert!(is_sound(&cards, &shares), "seed {seed}");
        }
    }
    assert!(conflicts > 50, "{conflicts}");
}

#[test]
fn a_pod_can_name_the_models_and_cards_that_it_takes() {
    let (t4, words) = (card("GPU-0", 1, 1), |word: &str| vec![word.into()]);
    assert!(CardRequest { models: words("TESLA"), ids: words("GPU-0"), ..CardRequest::default() }.accepts(&t4));
    assert!(!CardRequest { models: words("A100"), ..CardRequest::default() }.accepts(&t4));
    assert!(!CardRequest { not_models: words("T4"), ..CardRequest::default() }.accepts(&t4));
    assert!(!CardRequest { ids: words("GPU"), ..CardRequest::default() }.accepts(&t4));
    assert!(!CardRequest { not_ids: words("GPU-0"), ..CardRequest::default() }.accepts(&t4));
    assert!(!CardRequest::default().accepts(&Card { is_mig: true, ..t4 }));
}
