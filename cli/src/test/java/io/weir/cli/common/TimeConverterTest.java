package io.weir.cli.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine.TypeConversionException;

class TimeConverterTest {
  // It is ten in the morning there.
  private final TimeConverter times =
      new TimeConverter(
          Clock.fixed(Instant.parse("2026-03-02T09:00:00Z"), ZoneId.of("Europe/Berlin")));

  @ParameterizedTest
  @CsvSource({
    "now, 2026-03-02T09:00:00Z",
    "2h ago, 2026-03-02T07:00:00Z",
    "90 minutes ago, 2026-03-02T07:30:00Z",
    "1d, 2026-03-01T09:00:00Z",
    "1h30m, 2026-03-02T07:30:00Z",
    "1 hour 30 min ago, 2026-03-02T07:30:00Z",
    "1w, 2026-02-23T09:00:00Z",
    "2 weeks ago, 2026-02-16T09:00:00Z",
    "3am, 2026-03-02T02:00:00Z",
    "3pm, 2026-03-01T14:00:00Z",
    "12:15 AM UTC, 2026-03-02T00:15:00Z",
    "yesterday 11pm, 2026-03-01T22:00:00Z",
    "-30s, 2026-03-02T08:59:30Z",
    "now-1.5h, 2026-03-02T07:30:00Z",
    "03:15, 2026-03-02T02:15:00Z",
    "3:15:20 UTC, 2026-03-02T03:15:20Z",
    "23:00, 2026-03-01T22:00:00Z",
    "yesterday, 2026-02-28T23:00:00Z",
    "yesterday 03:15, 2026-03-01T02:15:00Z",
    "2026-03-01, 2026-02-28T23:00:00Z",
    "2026-03-01 03:15, 2026-03-01T02:15:00Z",
    "2026-03-01T03:15:00.25Z, 2026-03-01T03:15:00.250Z",
    "2026-03-01t03:15-08:00, 2026-03-01T11:15:00Z",
    "2026-03-01 03:15:00 +0530, 2026-02-28T21:45:00Z",
    "1772334900, 2026-03-01T03:15:00Z",
    "1772334900250, 2026-03-01T03:15:00.250Z",
  })
  void timeIsReadAsPeopleTypeIt(String typed, Instant meant) {
    assertThat(times.convert(typed)).isEqualTo(meant);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "T", "315", "25:00", "13pm", "3", "1h30", "2026-02-30", "1.2.3h", "03:15 +99"})
  void anythingElseIsRefusedWithExamples(String typed) {
    assertThatThrownBy(() -> times.convert(typed))
        .isInstanceOf(TypeConversionException.class)
        .hasMessageContaining("is not a time. Give one such as 03:15, 2h ago");
  }

  @Test
  void futureIsRefusedWithTheTimeAndZoneHere() {
    assertThatThrownBy(() -> times.convert("2026-03-02 10:30"))
        .hasMessageContaining("is in the future. It is now 2026-03-02T10:00+01:00[Europe/Berlin]");
  }
}
