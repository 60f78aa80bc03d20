//! Finds the configuration of each dialect among files and ConfigMaps.

use std::collections::BTreeMap;
use std::io::Read;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use berth_engine::model::Key;
use flate2::read::MultiGzDecoder;

use super::yaml::{self, Yaml};
use super::{Config, ConfigMapNames, Dialect, Source, yunikorn};
use crate::Diagnostic;
use crate::names::{VOLCANO_KEY, VOLCANO_MAP, YUNIKORN_DEFAULTS, YUNIKORN_KEY, YUNIKORN_MAP};

/// The most that the compressed keys of one ConfigMap may hold.
const MAX_UNZIPPED: u64 = 16 << 20;

/// The configurations of one file, whether bare or in ConfigMaps: at least one, and at most one of each dialect.
pub fn load(origin: &str, text: &str) -> Result<Vec<Config>, Diagnostic> {
    let configs = find(origin, text)?;
    if configs.is_empty() {
        let message = "no configuration found: expected Volcano's `actions` and `tiers`, YuniKorn's `partitions`, \
                       or a ConfigMap that holds either";
        return Err(Diagnostic::about(origin, message));
    }
    Ok(configs)
}

/// The same, where the file may have none.
pub fn find(origin: &str, text: &str) -> Result<Vec<Config>, Diagnostic> {
    let mut sources = Sources::default();
    sources.add_file(origin, text)?;
    Dialect::ALL.iter().filter_map(|&dialect| sources.config(dialect)).collect()
}

/// What a ConfigMap holds.
#[derive(Debug, Default)]
pub struct MapData {
    /// How messages name it.
    pub origin: String,
    pub stored: bool,
    pub data: BTreeMap<String, String>,
    pub binary: BTreeMap<String, Vec<u8>>,
}

/// Everything seen that holds a configuration, or a layer of one.
#[derive(Debug, Default)]
pub struct Sources {
    layers: BTreeMap<Key, Layer>,
    pub names: ConfigMapNames,
}

#[derive(Debug)]
struct Layer {
    role: Role,
    /// It is no ConfigMap, but a document of a file.
    is_bare: bool,
    origin: String,
    stored: bool,
    values: Result<BTreeMap<String, Source>, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Main(Dialect),
    YuniKornDefaults,
}

impl Role {
    fn dialect(self) -> Dialect {
        match self {
            Self::Main(dialect) => dialect,
            Self::YuniKornDefaults => Dialect::YuniKorn,
        }
    }
}

impl Sources {
    /// Keeps a ConfigMap if it is a scheduler's. Returns whether it is, or was.
    pub fn add_map(&mut self, key: Key, map: MapData) -> bool {
        let named = Dialect::ALL.into_iter().find(|&dialect| self.names.named(dialect) == Some(&key));
        let Some(role) = named.map(Role::Main).or_else(|| role(key.name(), &map)) else { return self.remove_map(&key) };
        let source = |(name, text): (String, String)| {
            let origin = format!("{}, key {name}", map.origin);
            (name, Source { origin, stored: map.stored, text, ..Source::default() })
        };
        let values = unzip(&map.binary).map(|unzipped| map.data.into_iter().chain(unzipped).map(source).collect());
        self.layers.insert(key, Layer { role, is_bare: false, origin: map.origin, stored: map.stored, values });
        true
    }

    pub fn remove_map(&mut self, key: &Key) -> bool {
        self.layers.remove(key).is_some()
    }

    /// Keeps the configurations among a file's documents.
    pub fn add_file(&mut self, origin: &str, text: &str) -> Result<(), Diagnostic> {
        let place = |error: Diagnostic| error.in_source(origin).with_snippet(text, 0);
        let documents = yaml::documents(text).map_err(place)?;
        // The parser counts a lone carriage return as a line, too.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        for (at, document) in documents.iter().enumerate() {
            let Some(dialect) = dialect_of(document) else {
                let items = document.get("items").items().into_iter().flatten();
                items.chain([document]).try_for_each(|object| self.add_object(origin, object)).map_err(place)?;
                continue;
            };
            let offset = if at == 0 { 0 } else { document.line.saturating_sub(1) };
            let end = documents.get(at + 1).map_or(lines.len(), |next| next.line.saturating_sub(1));
            let text = lines.get(offset..end).unwrap_or_default().concat();
            let source = Source { origin: origin.into(), offset, text, ..Source::default() };
            let name = if dialect == Dialect::Volcano { VOLCANO_KEY } else { YUNIKORN_KEY };
            let origin = format!("{origin}:{}", document.line);
            let values = Ok(BTreeMap::from([(name.to_owned(), source)]));
            self.layers.insert(
                Key::new("", &origin),
                Layer { role: Role::Main(dialect), is_bare: true, origin, stored: false, values },
            );
        }
        Ok(())
    }

    /// Keeps a ConfigMap, or the `data` of one that stands alone, as in YuniKorn's examples.
    fn add_object(&mut self, origin: &str, object: &Yaml) -> Result<(), Diagnostic> {
        let data = match object.get("kind").text() {
            Ok("ConfigMap") => object.get("data"),
            _ if object.has(YUNIKORN_KEY) || object.has(VOLCANO_KEY) => object,
            _ => return Ok(()),
        };
        let texts = |map: &Yaml| -> Result<BTreeMap<String, String>, Diagnostic> {
            let text = |entry: &yaml::Entry| match entry.value.text() {
                Ok(text) => Ok((entry.key.clone(), text.to_owned())),
                Err(note) => Err(note.context(&entry.key)),
            };
            map.entries()?.iter().map(text).collect()
        };
        let metadata = object.get("metadata");
        let key = Key::new(metadata.get("namespace").text()?, metadata.get("name").text()?);
        let key = if key.name().is_empty() { Key::new("", &format!("{origin}:{}", object.line)) } else { key };
        let decode = |(name, encoded): (String, String)| {
            let bytes = STANDARD.decode(encoded.split_whitespace().collect::<String>());
            let fault =
                |error| Diagnostic::on_line(object.get("binaryData").line, format!("{name} is not base64: {error}"));
            bytes.map_err(fault).map(|bytes| (name, bytes))
        };
        let binary: BTreeMap<_, _> =
            texts(object.get("binaryData"))?.into_iter().map(decode).collect::<Result<_, _>>()?;
        let texts = texts(data)?;
        let zipped: Vec<String> = binary.keys().filter_map(|name| Some(name.strip_suffix(".gz")?.into())).collect();
        self.add_map(key.clone(), MapData { origin: origin.into(), stored: false, data: texts, binary });

        let values = self.layers.get_mut(&key).and_then(|layer| layer.values.as_mut().ok());
        for (name, source) in values.into_iter().flatten() {
            if !zipped.contains(name) {
                source.place_in_file(origin, data.get(name));
            }
        }
        Ok(())
    }

    /// `None` if nothing speaks this dialect.
    pub fn config(&self, dialect: Dialect) -> Option<Result<Config, Diagnostic>> {
        let (_, any) =
            self.layers.iter().find(|(key, layer)| layer.role.dialect() == dialect && self.counts(key, layer))?;
        let source = match dialect {
            Dialect::Volcano => self.volcano(any),
            Dialect::YuniKorn => self.yunikorn(any),
        };
        Some(source.and_then(|source| Config::compile(dialect, source)))
    }

    fn volcano(&self, any: &Layer) -> Result<Source, Diagnostic> {
        let layer = self.only(Role::Main(Dialect::Volcano))?.unwrap_or(any);
        let values = layer.values()?;
        let other = || values.iter().find(|(name, source)| is_volcano(name, &source.text)).map(|(_, source)| source);
        values
            .get(VOLCANO_KEY)
            .or_else(other)
            .cloned()
            .ok_or_else(|| layer.error(format!("it has no key {VOLCANO_KEY}")))
    }

    fn yunikorn(&self, any: &Layer) -> Result<Source, Diagnostic> {
        let main = self.only(Role::Main(Dialect::YuniKorn))?;
        let mut values = BTreeMap::new();
        for layer in [self.only(Role::YuniKornDefaults)?, main].into_iter().flatten() {
            values.extend(layer.values()?);
        }
        let mut settings: BTreeMap<_, _> =
            values.iter().map(|(&key, value)| (key.clone(), value.text.clone())).collect();
        let name = settings.get("service.policyGroup").map_or(YUNIKORN_KEY.into(), |group| format!("{group}.yaml"));
        settings.remove(&name);
        let top = main.unwrap_or(any);
        Ok(match values.get(&name).filter(|source| !source.text.trim().is_empty()) {
            Some(&source) => Source { settings, ..source.clone() },
            None => {
                let text = yunikorn::BUILT_IN.into();
                Source { origin: top.origin.clone(), offset: 0, stored: top.stored, text, is_built_in: true, settings }
            }
        })
    }

    /// A warning for each ConfigMap that holds a configuration and is not read.
    pub fn passed_over(&self) -> impl Iterator<Item = Diagnostic> {
        self.layers.iter().filter(|(key, layer)| !self.counts(key, layer)).map(|(_, layer)| {
            let dialect = layer.role.dialect();
            let flag = ConfigMapNames::flag(dialect);
            layer.error(format!("it is passed over for another {dialect} ConfigMap; {flag} says which to read"))
        })
    }

    /// A ConfigMap that a flag names wins. So does the usual name, since a dump of a cluster may hold old copies.
    fn counts(&self, key: &Key, layer: &Layer) -> bool {
        let is_usual = |key: &Key| [VOLCANO_MAP, YUNIKORN_MAP].contains(&key.name());
        match self.names.named(layer.role.dialect()) {
            Some(_) if layer.role == Role::YuniKornDefaults => *key == self.names.yunikorn_defaults(),
            Some(named) => key == named || layer.is_bare,
            None if is_usual(key) || !layer.stored => true,
            None => !self.layers.iter().any(|(key, other)| other.role == layer.role && is_usual(key)),
        }
    }

    /// The one layer in this role.
    fn only(&self, role: Role) -> Result<Option<&Layer>, Diagnostic> {
        let found: Vec<_> =
            self.layers.iter().filter(|(key, layer)| layer.role == role && self.counts(key, layer)).collect();
        match found[..] {
            [] => Ok(None),
            [(_, layer)] => Ok(Some(layer)),
            [(_, first), (_, second), ..] => {
                let (dialect, first) = (role.dialect(), &first.origin);
                Err(second.error(format!("this is a second {dialect} configuration, beside {first}; give only one")))
            }
        }
    }
}

impl Layer {
    fn values(&self) -> Result<&BTreeMap<String, Source>, Diagnostic> {
        self.values.as_ref().map_err(|message| self.error(message.clone()))
    }

    fn error(&self, message: String) -> Diagnostic {
        Diagnostic { stored: self.stored, ..Diagnostic::about(&self.origin, message) }
    }
}

fn dialect_of(document: &Yaml) -> Option<Dialect> {
    match document {
        _ if document.has("kind") => None,
        _ if document.has("partitions") => Some(Dialect::YuniKorn),
        _ if document.has("actions") || document.has("tiers") => Some(Dialect::Volcano),
        _ => None,
    }
}

fn role(name: &str, map: &MapData) -> Option<Role> {
    let has_queues = map.data.get(YUNIKORN_KEY).is_some_and(|text| text.contains("partitions"))
        || map.binary.contains_key("queues.yaml.gz");
    match name {
        YUNIKORN_DEFAULTS => Some(Role::YuniKornDefaults),
        _ if name == YUNIKORN_MAP || has_queues => Some(Role::Main(Dialect::YuniKorn)),
        _ if name == VOLCANO_MAP || map.data.iter().any(|(key, text)| is_volcano(key, text)) => {
            Some(Role::Main(Dialect::Volcano))
        }
        _ => None,
    }
}

/// Whether a ConfigMap's key holds Volcano's configuration.
///
/// Its Helm chart names the key after the file that it was given.
pub fn is_volcano(key: &str, text: &str) -> bool {
    let has = |field: &str| text.lines().any(|line| line.starts_with(field));
    key == VOLCANO_KEY || key.ends_with(".conf") && has("actions:") && has("tiers:")
}

/// The text of each key that ends in `.gz`, under its name without that.
fn unzip(binary: &BTreeMap<String, Vec<u8>>) -> Result<Vec<(String, String)>, String> {
    let mut room = MAX_UNZIPPED;
    let mut unzipped = Vec::new();
    for (key, bytes) in binary {
        let Some(name) = key.strip_suffix(".gz") else { continue };
        let mut text = String::new();
        let read = MultiGzDecoder::new(&bytes[..]).take(room + 1).read_to_string(&mut text);
        let length = read.map_err(|error| format!("binaryData {key} is not gzipped text: {error}"))?;
        let too_large = || format!("binaryData {key} unzips to more than {} MiB", MAX_UNZIPPED >> 20);
        room = room.checked_sub(length as u64).ok_or_else(too_large)?;
        unzipped.push((name.to_owned(), text));
    }
    Ok(unzipped)
}
