package io.weir.cli.common;

import static java.time.format.DateTimeFormatter.ISO_LOCAL_DATE;
import static java.time.format.DateTimeFormatter.ISO_LOCAL_TIME;
import static java.time.temporal.ChronoUnit.SECONDS;

import io.weir.spi.Setting;
import io.weir.spi.SettingException;
import io.weir.spi.Text;
import java.time.Clock;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Reads a moment of the past as people type it. One that names no zone is in the local one. */
public final class TimeConverter implements ITypeConverter<Instant> {
  /** The forms, for an option's help. */
  public static final String EXAMPLES = "03:15, 2h ago, 2026-03-01 03:15 or 2026-03-01T03:15:00Z";

  private static final Pattern SPAN = Pattern.compile("([\\d.]++) ?(?![AP]M)([A-Z]++) ?");
  private static final Pattern AGO = Pattern.compile("(?:NOW ?)?-? ?((?:" + SPAN + ")+)(?:AGO)?");
  private static final Pattern UNIX = Pattern.compile("\\d{10}(\\d{3})?");
  private static final Pattern CALENDAR =
      Pattern.compile(
          "(?<date>\\d{4}-\\d\\d-\\d\\d|TODAY|YESTERDAY)?[T ]?"
              + "(?:(?<time>\\d\\d?(?::[\\d:.]+|(?::[\\d:]+)? ?[AP]M)) ?(?<zone>Z|UTC|GMT|[+-][\\d:]+)?)?");
  private static final DateTimeFormatter TWELVE_HOURS =
      DateTimeFormatter.ofPattern("h[:mm[:ss]][ ]a", Locale.US);
  private static final Setting<Duration> DURATION =
      Setting.duration("time", "0s", SECONDS, Duration.ZERO, "");

  private final Clock clock;

  /** Makes one that tells the time by this machine's clock and zone. */
  public TimeConverter() {
    this(Clock.system(ZoneId.systemDefault()));
  }

  TimeConverter(Clock clock) {
    this.clock = clock;
  }

  @Override
  public Instant convert(String typed) {
    Instant now = clock.instant();
    Instant time;
    try {
      time = parse(Setting.clean(typed).toUpperCase(Locale.ROOT), now);
    } catch (DateTimeException | SettingException e) {
      throw new TypeConversionException(
          Text.quote(Text.withoutCredentials(typed))
              + " is not a time. Give one such as "
              + EXAMPLES
              + ".");
    }
    if (time.isAfter(now)) {
      throw new TypeConversionException(
          "%s is in the future. It is now %s; for UTC, end the time with Z."
              .formatted(Text.quote(typed), now.truncatedTo(SECONDS).atZone(clock.getZone())));
    }
    return time;
  }

  private Instant parse(String text, Instant now) {
    if (text.equals("NOW")) {
      return now;
    }
    if (UNIX.matcher(text).matches()) {
      return Instant.ofEpochMilli(Long.parseLong(text.length() == 10 ? text + "000" : text));
    }
    Matcher ago = AGO.matcher(text);
    if (ago.matches()) {
      return now.minus(
          SPAN.matcher(ago.group(1))
              .results()
              .map(span -> duration(span.group(1), span.group(2)))
              .reduce(Duration.ZERO, Duration::plus));
    }
    Matcher parts = CALENDAR.matcher(text);
    if (!parts.matches() || (parts.group("date") == null && parts.group("time") == null)) {
      throw new DateTimeException(text);
    }
    ZoneId zone = parts.group("zone") == null ? clock.getZone() : ZoneId.of(parts.group("zone"));
    LocalTime time =
        parts.group("time") == null ? LocalTime.MIDNIGHT : timeOfDay(parts.group("time"));
    LocalDate today = LocalDate.ofInstant(now, zone);
    String day = parts.group("date");
    if (day == null) {
      // A bare time of day is the last one that has passed.
      day = ZonedDateTime.of(today, time, zone).toInstant().isAfter(now) ? "YESTERDAY" : "TODAY";
    }
    LocalDate date =
        switch (day) {
          case "TODAY" -> today;
          case "YESTERDAY" -> today.minusDays(1);
          default -> LocalDate.parse(day, ISO_LOCAL_DATE);
        };
    return ZonedDateTime.of(date, time, zone).toInstant();
  }

  private static Duration duration(String amount, String unit) {
    return unit.matches("W|WEEKS?")
        ? DURATION.parse(amount + "d", "").multipliedBy(7)
        : DURATION.parse(amount + unit, "");
  }

  private static LocalTime timeOfDay(String text) {
    return text.endsWith("M")
        ? LocalTime.parse(text, TWELVE_HOURS)
        : LocalTime.parse(text.replaceFirst("^\\d:", "0$0"), ISO_LOCAL_TIME);
  }
}
