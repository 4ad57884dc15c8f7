import Signals

extension RoomCatalog {
    /// A door's `openEntrances`, where its rooms can be open to anyone. `door` is what an operator calls it.
    package func entrances(by door: String, where isOpen: (Entry) -> Bool) -> [String] {
        let rooms = named.filter { $0.value.map(isOpen) == true }.keys.sorted()
        let others = template.map(isOpen) == true ? ["every room that is not named, by \(door)"] : []
        return rooms.map { "room \($0) by \(door)" } + others
    }
}
