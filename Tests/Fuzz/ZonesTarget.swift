import Text
import Zones

/// What the console is given of a sound file is a sound file of the same zones.
@Sendable func readAsZones(_ bytes: Bytes) {
    guard let written = ZoneFile(bytes, label: "zone").geoJSON else { return }
    expect(ZoneFile(written, label: "zone").geoJSON, is: written)
}

extension Seeds {
    static let zones = [
        #"{"type":"Polygon","coordinates":[[[0,0],[9,0],[9,9],[0,9],[0,0]],[[1,1],[2,1],[2,2],[1,1]]]}"#,
        #"{"type":"Feature","id":7,"geometry":{"type":"MultiPolygon","coordinates":[[[[179,0,5],[180,0,5],[180,1,5]]]]}}"#,
        #"{"crs":{"properties":{"name":"EPSG:4326"}},"features":[{"properties":{"Name":"a"},"geometry":null}]}"#,
        #"{"type":"GeometryCollection","geometries":[{"type":"Polygon","coordinates":[[[364,1],[365,1],[365,2]]]}]}"#,
    ]
}
