import Signals
import Text

/// Some of a room's zones, quick to ask about any point: those of bridge.yml, or those made at run time on top of them.
package final class ZoneMap {
    private struct Piece: Hashable {
        let zone: ExactText
        let shape: Int
    }

    /// Its zones win over any here of the same name.
    package var base: ZoneMap?
    private var byName: [ExactText: Zone] = [:]
    private var forAll = BoxGrid<Piece>()
    private var byUser: [UserID: BoxGrid<Piece>] = [:]

    package init(_ zones: [Zone] = []) { zones.forEach(insert) }

    package var isEmpty: Bool { byName.isEmpty }

    package subscript(name: ExactText) -> Zone? { base?[name] ?? byName[name] }

    package func insert(_ zone: Zone) {
        remove(zone.name)
        byName[zone.name] = zone
        changeGrids(of: zone) { $0.insert($1, in: $2) }
    }

    @discardableResult package func remove(_ name: ExactText) -> Zone? {
        guard let zone = byName.removeValue(forKey: name) else { return nil }
        changeGrids(of: zone) { $0.remove($1, from: $2) }
        return zone
    }

    /// Those that cover the point, and count this user.
    func names(at point: Coordinate, for user: UserID) -> Set<ExactText> {
        var names = base?.names(at: point, for: user) ?? []
        func note(_ piece: Piece) {
            guard byName[piece.zone]?.shapes[piece.shape].covers(point) == true, base?[piece.zone] == nil else {
                return
            }
            names.insert(piece.zone)
        }
        forAll.forEach(at: point, note)
        if !byUser.isEmpty { byUser[user]?.forEach(at: point, note) }
        return names
    }

    private func changeGrids(of zone: Zone, _ change: (inout BoxGrid<Piece>, Piece, Box) -> Void) {
        for (index, shape) in zone.shapes.enumerated() {
            let piece = Piece(zone: zone.name, shape: index)
            for box in shape.boxes {
                if zone.users == nil { change(&forAll, piece, box) }
                for user in zone.users ?? [] { change(&byUser[user, default: BoxGrid()], piece, box) }
            }
        }
        for user in zone.users ?? [] where byUser[user]?.isEmpty == true { byUser[user] = nil }
    }
}
