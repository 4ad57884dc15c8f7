import JSON
import Text

/// One room's zones. A reload makes a new one.
final class ZoneMap {
    let zones: [Zone]

    private let byName: [ExactText: Int]
    /// What each box of the tree is round.
    private let pieces: [(zone: ExactText, shape: Shape)]
    private let grid: Grid
    private let tree: BoxTree

    /// Their names differ.
    init(_ zones: [Zone]) {
        self.zones = zones
        byName = Dictionary(zip(zones.map(\.name), zones.indices)) { first, _ in first }
        let boxed = zones.flatMap { zone in
            zone.shapes.flatMap { shape in shape.boxes.map { (zone: zone.name, shape: shape, box: $0) } }
        }
        let boxes = boxed.map(\.box)
        pieces = boxed.map { ($0.zone, $0.shape) }
        grid = Grid(boxes)
        tree = BoxTree(boxes)
    }

    var bounds: Box { grid.bounds }

    subscript(name: ExactText) -> Zone? { byName[name].map { zones[$0] } }

    func names(at point: Coordinate) -> Set<ExactText> {
        guard grid.mayHaveBox(at: point) else { return [] }
        var names: Set<ExactText> = []
        for index in tree.indices(at: point) where pieces[index].shape.covers(point) {
            names.insert(pieces[index].zone)
        }
        return names
    }

    /// As many as a browser can draw, and as can be written in one turn.
    private(set) lazy var geoJSON: Bytes = {
        var pointsLeft = 50_000
        let drawn = zones.prefix(2000).prefix { zone in
            pointsLeft -= zone.pointCount
            return pointsLeft >= 0
        }
        let mark = drawn.count < zones.count ? #""isPartial":true,"# : ""
        return Bytes(#"{"type":"FeatureCollection",\#(mark)"features":\#(drawn.map(\.feature).list)}"#)
    }()
}

extension Zone {
    fileprivate var pointCount: Int {
        shapes.reduce(0) { count, shape in
            guard case .polygon(let rings, _) = shape else { return count + 1 }
            return rings.reduce(count) { $0 + $1.count }
        }
    }

    /// Written as text, since a tree of JSON values would take ten times the memory.
    fileprivate var feature: String {
        var properties: JSONObject = ["name": name.text]
        var polygons: [String] = []
        var geometry: String?
        for shape in shapes {
            switch shape {
            case .circle(let centre, let radius):
                properties["radius"] = radius.json
                geometry = #"{"type":"Point","coordinates":\#(centre)}"#
            case .polygon(let rings, _): polygons.append(rings.map { $0.map(\.description).list }.list)
            }
        }
        let outline =
            polygons.count == 1
            ? #"{"type":"Polygon","coordinates":\#(polygons[0])}"#
            : #"{"type":"MultiPolygon","coordinates":\#(polygons.list)}"#
        return #"{"type":"Feature","properties":\#(properties.text),"geometry":\#(geometry ?? outline)}"#
    }
}

extension [String] {
    fileprivate var list: String { "[" + joined(separator: ",") + "]" }
}
