import JSON
import Signals
import Testing
import Text

@testable import Zones

private let square = "[[4,60],[5,60],[5,61],[4,61],[4,60]]"

private func polygon(_ rings: String) -> String { #"{"type":"Polygon","coordinates":[\#(rings)]}"# }

private func feature(_ members: String, _ geometry: String = polygon(square)) -> String {
    #"{"type":"Feature",\#(members),"geometry":\#(geometry)}"#
}

private func collection(_ features: String..., crs: String = "urn:ogc:def:crs:OGC:1.3:CRS84") -> String {
    #"{"crs":{"type":"name","properties":{"name":"\#(crs)"}},"features":[\#(features.joined(separator: ",\r\n"))]}"#
}

private func read(_ text: String) -> ZoneFile { ZoneFile(Bytes(text), label: "z") }

extension ZoneMap {
    fileprivate func names(at point: Coordinate) -> Set<ExactText> { names(at: point, for: .anonymous) }

    fileprivate func has(lon: Double, lat: Double) -> Bool { !names(at: Coordinate(lon: lon, lat: lat)).isEmpty }

    fileprivate func keeps(lon: Double, lat: Double) -> Bool {
        self[ExactText("z")]!.keeps(Position(lat: JSONNumber(lat)!, lon: JSONNumber(lon)!))
    }
}

@Suite struct ZoneShapeTests {
    private let metre = 1 / Coordinate.metresInDegree

    @Test("A hole is outside, and its edge has a margin, which is in metres each way")
    func hole() {
        let map = ZoneMap(read(polygon(square + ",[[4.4,60.4],[4.6,60.4],[4.6,60.6],[4.4,60.6],[4.4,60.4]]")).zones)
        #expect(map.has(lon: 4.2, lat: 60.5) && map.has(lon: 4, lat: 60) && !map.has(lon: 4.5, lat: 60.5))
        #expect(map.keeps(lon: 4.5, lat: 60.4 + 24 * metre) && !map.keeps(lon: 4.5, lat: 60.4 + 26 * metre))
        // A degree of longitude is half as long here.
        #expect(map.keeps(lon: 5 + 48 * metre, lat: 60.001) && !map.keeps(lon: 5 + 52 * metre, lat: 60.001))
    }

    @Test("A polygon may be cut at the antimeridian, and a margin reaches across it")
    func antimeridian() {
        let east = "[[179,0],[180,0],[180,1],[179,1],[179,0]]"
        let west = "[[-180,0],[-179,0],[-179,1],[-180,1],[-180,0]]"
        let both = ZoneMap(read(#"{"type":"MultiPolygon","coordinates":[[\#(east)],[\#(west)]]}"#).zones)
        #expect(both.has(lon: 179.5, lat: 0.5) && both.has(lon: -179.5, lat: 0.5) && !both.has(lon: 0, lat: 0.5))
        let half = ZoneMap(read(polygon(east)).zones)
        #expect(half.keeps(lon: -180 + 20 * metre, lat: 0.5) && !half.keeps(lon: -180 + 30 * metre, lat: 0.5))
    }

    @Test("A circle reaches over the antimeridian and over a pole")
    func circles() {
        func circle(lon: Double, lat: Double) -> ZoneMap {
            ZoneMap([Zone(name: ExactText("c"), shapes: [.circle(centre: .init(lon: lon, lat: lat), radius: 1000)])])
        }
        let fiji = circle(lon: 179.999, lat: -17)
        #expect(fiji.has(lon: -179.995, lat: -17) && !fiji.has(lon: -179.98, lat: -17))
        let pole = circle(lon: 10, lat: -89.999)
        #expect(pole.has(lon: -170, lat: -89.995) && pole.has(lon: 0, lat: -90) && !pole.has(lon: -170, lat: -89.99))
    }

    @Test("The index finds what asking every shape finds")
    func index() {
        var random = SeededGenerator(seed: 1)
        func anywhere() -> Coordinate {
            Coordinate(lon: .random(in: -180...180, using: &random), lat: .random(in: -90...90, using: &random))
        }
        let all = (0..<300).map { number in
            let radius = [1e3, 1e5, 9e5, 4e6][number % 4]
            return Zone(name: ExactText("\(number)"), shapes: [.circle(centre: anywhere(), radius: radius)])
        }
        let map = ZoneMap(all)
        for zone in all[200...] { map.remove(zone.name) }
        for _ in 0..<1000 {
            let point = anywhere()
            #expect(map.names(at: point) == Set(all[..<200].filter { $0.shapes[0].covers(point) }.map(\.name)))
        }
        for zone in all { map.remove(zone.name) }
        #expect(map.isEmpty && !map.has(lon: 0, lat: 0))
    }

    @Test("A shape that crosses itself is repaired, and a feature beyond repair costs only itself")
    func repairs() {
        let bow = feature(#""id":"bow""#, polygon("[[0,0],[2,2],[2,0],[0,2],[0,0]]"))
        let line = feature(#""id":"road""#, #"{"type":"LineString","coordinates":[[0,0],[1,1]]}"#)
        let file = read(
            collection(
                bow, feature(#""id":"far""#, polygon("[[544000,6867000],[545000,6867000],[545000,6868000]]")), line))
        let map = ZoneMap(file.zones)
        #expect(file.faults == [] && file.zones.map(\.name.text) == ["bow"])
        #expect(map.has(lon: 0.2, lat: 1) && map.has(lon: 1.8, lat: 1) && !map.has(lon: 1, lat: 0.2))
        let starts = [
            "feature 1 ('bow') was repaired: Self-intersection at [1 1]", "feature 2 ('far') is left out",
            "feature 3 ('road') is left out",
        ]
        #expect(file.notes.count == 3 && zip(file.notes, starts).allSatisfy { $0.begins(with: $1) }, "\(file.notes)")
    }

    @Test(
        "A file with no zones is valid",
        arguments: [collection(), polygon("[[0,0],[1,1],[0,0]]"), #"{"type":"Point","coordinates":[4,60]}"#])
    func empty(text: String) { #expect(read(text).faults == [] && read(text).zones.isEmpty) }

    @Test("Any property may name the zones, and one that no feature has is a fault")
    func namedByProperty() {
        let text = Bytes(feature(#""properties":{"name":"x","NBHD_NAME":"Oost"}"#))
        #expect(ZoneFile(text, label: "z", nameProperty: "nbhd_name").zones.map(\.name.text) == ["Oost"])
        #expect(
            ZoneFile(text, label: "z", nameProperty: "NBHD_NAM").faults.map(\.remedy) == ["Did you mean 'NBHD_NAME'?"])
    }

    @Test(
        "A file is read as it was saved",
        arguments: [
            (polygon(square), ["z"]),
            ("\u{FEFF}" + feature(#""properties":{"Name":" Oost / 1 "}"#) + "\r\n", ["Oost / 1"]),
            (feature(#""id":0,"properties":{"NAME":null,"area":NaN}"#), ["0"]),
            (feature(#""properties":{"name":"","ID":12}"#), ["12"]),
            (polygon("[[4,60,0],[4,61,0],[5,61,0],[5,60,0]]"), ["z"]),
            (polygon("[[-356,60],[-355,60],[-355,61],[-356,61],[-356,60]]"), ["z"]),
            (polygon("[[-180,-90],[180.00000000000006,-90],[180,70],[-180,70],[-180,-90]]"), ["z"]),
            (#"{"type":"GeometryCollection","geometries":[\#(polygon(square))]}"#, ["z"]),
            (collection(feature(#""id":"a""#), feature(#""id":"a""#), crs: "EPSG:4326"), ["a"]),
            (
                collection(
                    feature(#""id":1"#, "null"), feature(#""id":2"#, #"{"type":"Point","coordinates":[4,60]}"#),
                    feature(#""properties":{}"#), feature(#""properties":null"#), feature(#""id":3"#, polygon(""))),
                ["z-3", "z-4"]
            ),
        ] as [(String, [String])])
    func saved(text: String, names: [String]) {
        let file = read(text)
        #expect(file.faults == [])
        #expect(file.zones.map(\.name.text) == names)
        #expect(ZoneMap(file.zones).names(at: Coordinate(lon: 4.5, lat: 60.5)).count == names.count)
    }

    @Test(
        "A fault is named, with its feature",
        arguments: [
            (polygon("[[37,-122],[38,-122],[38,-121],[37,-122]]"), "axes look swapped"),
            (polygon("[[544000,6867000],[545000,6867000],[545000,6868000]]"), "projected"),
            (polygon("[[1e999,0],[1,1],[1,0]]"), "not in degrees"),
            (collection(feature(#""id":1"#), crs: "urn:ogc:def:crs:EPSG::3857"), "EPSG::3857, is projected"),
            (polygon("[[179,0],[-179,0],[-179,1],[179,1],[179,0]]"), "antimeridian, from [179.0,0.0] to [-179.0,0.0]"),
            (polygon("[[179,0],[181,0],[181,1],[179,0]]"), "antimeridian"),

            (polygon("[0,0],[1,1],[1,0]"), "not rings"),
            (feature(#""id":"\#(String(repeating: "x", count: 129))""#), "too long a name"),

            (#"{"type":"Topology"}"#, "no FeatureCollection"),
            ("{\n\"features\":[,]}", "line 2"),
            ("{\0}\0", "UTF-8"),
            ("\r\n", "is empty"),
        ] as [(String, String)])
    func faults(text: String, cause: String) {
        let causes = read(text).faults.map(\.cause)
        #expect(causes.count == 1 && causes[0].contains(text: cause), "\(causes)")
    }

    @Test("The console is given each room's own zones, or the template's")
    func console() throws {
        let yaml = #"rooms: { lobby: , "{room}": { zones: { depot: { lat: 52.5, lon: 4.5, radius: 80m } } } }"#
        let zones = try MemoryGateway(yaml).file.settings.zones
        #expect(zones[.lobby] == nil)
        let depot = try JSONValue(parsing: Zone.featureCollection(of: zones[RoomName("vans")!]!.all))["features"]?
            .array?.first
        #expect(depot?["properties"]?.text == #"{"name":"depot","radius":80}"#)
        #expect(depot?["geometry"]?.text == #"{"type":"Point","coordinates":[4.5,52.5]}"#)
    }
}
