package io.weir.wire;

import static java.util.stream.Collectors.joining;

import io.weir.spi.Finding;
import io.weir.spi.Text;
import java.util.List;

/** Findings as JSON, from {@code weir doctor} and at {@code /findings}. */
public final class FindingJson {
  private FindingJson() {}

  /** Returns a bare array, with one finding on each line. */
  public static String of(List<Finding> findings) {
    return array(findings.stream().map(FindingJson::fields).toList());
  }

  /** Returns a bare array that has an object with these fields on each line. */
  public static String array(List<String> fields) {
    return fields.isEmpty() ? "[]" : fields.stream().collect(joining("},\n  {", "[\n  {", "}\n]"));
  }

  /** Returns what stands between the braces of a finding's object. */
  public static String fields(Finding finding) {
    return "\"finding\":%s,\"culprit\":%s,\"message\":%s"
        .formatted(
            Text.quote(finding.kind().label()),
            Text.quote(finding.culprit()),
            Text.quote(finding.message()));
  }
}
