import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** The limits of a serverless Kafka, for a real broker to apply. */
public class StrictPolicy implements CreateTopicPolicy {
    private static final Set<String> FIXED = Set.of("segment.ms", "min.compaction.lag.ms", "min.insync.replicas");

    public void validate(RequestMetadata request) {
        request.configs().forEach((name, value) -> {
            boolean isTooLarge = name.equals("max.message.bytes") && Integer.parseInt(value) > 8 << 20;
            boolean isUncompacted = value.equals("compact") && request.topic().startsWith("uncompacted");
            if (FIXED.contains(name) || isTooLarge || isUncompacted) {
                throw new PolicyViolationException("not in this tier");
            }
        });
    }

    public void configure(Map<String, ?> configs) {}

    public void close() {}
}
