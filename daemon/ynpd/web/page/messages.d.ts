// Generated from the .proto files by `make stubs`. Do not edit.
// A message that both requests and replies hold is NameInput in a request.

export type Breakdown =
  | "BREAKDOWN_UNSPECIFIED"
  | "BREAKDOWN_FUNCTION"
  | "BREAKDOWN_LINE"
  | "BREAKDOWN_TREE";

export type Clock =
  | "CLOCK_UNSPECIFIED"
  | "CLOCK_WALL"
  | "CLOCK_CPU"
  | "CLOCK_GIL";

export type EpisodeKind =
  | "EPISODE_KIND_UNSPECIFIED"
  | "EPISODE_KIND_FROZEN"
  | "EPISODE_KIND_STALL";

export type FrameKind =
  | "FRAME_KIND_UNSPECIFIED"
  | "FRAME_KIND_PYTHON"
  | "FRAME_KIND_MARKER"
  | "FRAME_KIND_GC"
  | "FRAME_KIND_TASK"
  | "FRAME_KIND_THREAD"
  | "FRAME_KIND_PROCESS"
  | "FRAME_KIND_BUILTIN"
  | "FRAME_KIND_EXCEPTION"
  | "FRAME_KIND_HOST";

export type Grouping =
  | "GROUPING_UNSPECIFIED"
  | "GROUPING_THREAD"
  | "GROUPING_PROCESS"
  | "GROUPING_HOST";

export type HeapEdgeKind =
  | "HEAP_EDGE_KIND_UNSPECIFIED"
  | "HEAP_EDGE_KIND_ROOT"
  | "HEAP_EDGE_KIND_ATTRIBUTE"
  | "HEAP_EDGE_KIND_NAMESPACE"
  | "HEAP_EDGE_KIND_VARIABLE"
  | "HEAP_EDGE_KIND_ITEM"
  | "HEAP_EDGE_KIND_VALUE"
  | "HEAP_EDGE_KIND_KEY"
  | "HEAP_EDGE_KIND_MEMBER"
  | "HEAP_EDGE_KIND_INTERNAL"
  | "HEAP_EDGE_KIND_GUESSED";

export type HeapNodeKind =
  | "HEAP_NODE_KIND_UNSPECIFIED"
  | "HEAP_NODE_KIND_OBJECT"
  | "HEAP_NODE_KIND_MODULE"
  | "HEAP_NODE_KIND_CLASS"
  | "HEAP_NODE_KIND_FUNCTION"
  | "HEAP_NODE_KIND_THREAD"
  | "HEAP_NODE_KIND_FRAME"
  | "HEAP_NODE_KIND_HOLDER";

export type Measure =
  | "MEASURE_UNSPECIFIED"
  | "MEASURE_BYTES"
  | "MEASURE_COUNT"
  | "MEASURE_LIVE_BYTES";

export type ProbeMode =
  | "PROBE_MODE_UNSPECIFIED"
  | "PROBE_MODE_OFF"
  | "PROBE_MODE_ON"
  | "PROBE_MODE_AUTO"
  | "PROBE_MODE_DISABLED";

export type ProbeOrder =
  | "PROBE_ORDER_UNSPECIFIED"
  | "PROBE_ORDER_TIME"
  | "PROBE_ORDER_DURATION"
  | "PROBE_ORDER_COUNT";

export type Recording =
  | "RECORDING_UNSPECIFIED"
  | "RECORDING_SAMPLING"
  | "RECORDING_RECORDER"
  | "RECORDING_TELEMETRY"
  | "RECORDING_TASKS"
  | "RECORDING_TRACING"
  | "RECORDING_ALLOC"
  | "RECORDING_EXCEPTIONS"
  | "RECORDING_PROBES";

export type RecordingState =
  | "RECORDING_STATE_UNSPECIFIED"
  | "RECORDING_STATE_STOPPED"
  | "RECORDING_STATE_RUNNING"
  | "RECORDING_STATE_PENDING";

export type SessionState =
  | "SESSION_STATE_UNSPECIFIED"
  | "SESSION_STATE_ATTACHED"
  | "SESSION_STATE_ENDED";

export type SnapshotStatus =
  | "SNAPSHOT_STATUS_UNSPECIFIED"
  | "SNAPSHOT_STATUS_NEW"
  | "SNAPSHOT_STATUS_ANALYZING"
  | "SNAPSHOT_STATUS_READY"
  | "SNAPSHOT_STATUS_FAILED";

export type ThreadState =
  | "THREAD_STATE_UNSPECIFIED"
  | "THREAD_STATE_RUNNING"
  | "THREAD_STATE_NATIVE"
  | "THREAD_STATE_GIL_WAIT"
  | "THREAD_STATE_LOCK"
  | "THREAD_STATE_IO"
  | "THREAD_STATE_SLEEP"
  | "THREAD_STATE_STOPPED"
  | "THREAD_STATE_WAITING"
  | "THREAD_STATE_AWAITING";

export type TracingMode =
  | "TRACING_MODE_UNSPECIFIED"
  | "TRACING_MODE_DYNAMIC"
  | "TRACING_MODE_FULL";

export interface AllocSettings {
  each?: number;
  size_limit?: number;
  count_only?: boolean;
}

export interface AllocationRow {
  name: string;
  module: string;
  file: string;
  line: number;
  kind: FrameKind;
  opaque: boolean;
  count: number;
  bytes: number;
  live_bytes?: number;
  growth_bytes?: number;
  recorded: number;
  total_count: number;
  total_bytes: number;
  total_live_bytes?: number;
  parent: number;
  depth: number;
}

export interface AnalyzeSnapshotResponse {
  snapshot?: Snapshot;
}

export interface AttachResponse {
  session?: Session;
}

export interface CaptureResponse {
  snapshot?: Snapshot;
}

export interface ClassRow {
  name: string;
  module: string;
  count: number;
  shallow_bytes: number;
  retained_bytes: number;
  estimated: boolean;
}

export interface ClearRecordingResponse {
  session?: Session;
}

export interface Coverage {
  start_time?: number;
  end_time?: number;
  data: Recording;
  clock: Clock;
  samples: number;
  total_ns: number;
  idle_samples: number;
  health?: SamplingHealth;
  processes: Process[];
  other_data: Recording[];
  lost: Map<string, number>;
  measure: Measure;
  failed_hosts: RecordedHost[];
}

export interface DeleteSnapshotsResponse {
  snapshots: Snapshot[];
}

export interface DetachResponse {
  session?: Session;
  snapshot?: Snapshot;
}

export interface DiffRow {
  name: string;
  module: string;
  file: string;
  line: number;
  kind: FrameKind;
  opaque: boolean;
  old_self_ns: number;
  new_self_ns: number;
  old_total_ns: number;
  new_total_ns: number;
  self_change_percent: number;
  total_change_percent: number;
  old_calls?: number;
  new_calls?: number;
  dropped: boolean;
}

export interface DominatorRow {
  node?: HeapNode;
  depth: number;
  via: string;
  children: number;
  omitted_children: number;
  omitted_bytes: number;
}

export interface DownloadSnapshotResponse {
  data: Uint8Array;
}

export interface DumpResponse {
  pid: number;
  time?: number;
  python_version: string;
  threads: ThreadStack[];
  python_flavor: string;
  command: string[];
  children: DumpResponse[];
  problem: string;
  tasks: Task[];
}

export interface Episode {
  kind: EpisodeKind;
  name: string;
  tid: number;
  pid: number;
  start?: number;
  duration_ns: number;
  ongoing: boolean;
  frames: StackFrame[];
  state: ThreadState;
  lock?: LockWait;
  task: string;
  continued: boolean;
  host: string;
}

export interface ExceptionRow {
  name: string;
  module: string;
  count: number;
  thread: string;
  tid: number;
  pid: number;
  host: string;
}

export interface ExceptionTreeRow {
  name: string;
  module: string;
  file: string;
  line: number;
  kind: FrameKind;
  opaque: boolean;
  parent: number;
  depth: number;
  count: number;
  total_count: number;
}

export interface ExportResponse {
  coverage?: Coverage;
  data: Uint8Array;
}

export interface GetAllocationsResponse {
  coverage?: Coverage;
  rows: AllocationRow[];
  total_rows: number;
  estimated: boolean;
  count: number;
  bytes: number;
  live_bytes?: number;
  untracked_bytes: number;
}

export interface GetCallersResponse {
  coverage?: Coverage;
  rows: GridRow[];
  callers: GridRow[];
  callees: GridRow[];
}

export interface GetClassesResponse {
  heap?: HeapSummary;
  rows: ClassRow[];
  total_rows: number;
}

export interface GetDiffResponse {
  old_coverage?: Coverage;
  new_coverage?: Coverage;
  old_elapsed_ns: number;
  new_elapsed_ns: number;
  rows: DiffRow[];
  total_rows: number;
  greatest_growth_percent: number;
}

export interface GetDominatorsResponse {
  heap?: HeapSummary;
  rows: DominatorRow[];
}

export interface GetExceptionsResponse {
  coverage?: Coverage;
  rows: ExceptionRow[];
  total_rows: number;
  threads: ExceptionRow[];
  tree: ExceptionTreeRow[];
  points: RatePoint[];
}

export interface GetFrozenResponse {
  coverage?: Coverage;
  rows: Episode[];
}

export interface GetGridResponse {
  coverage?: Coverage;
  rows: GridRow[];
  total_rows: number;
}

export interface GetHeapDiffResponse {
  old_heap?: HeapSummary;
  new_heap?: HeapSummary;
  classes: HeapDiffRow[];
  retainers: HeapDiffRow[];
  total_classes: number;
  total_retainers: number;
}

export interface GetHostsResponse {
  coverage?: Coverage;
  rows: HostRow[];
}

export interface GetLinesResponse {
  coverage?: Coverage;
  rows: GridRow[];
  total_rows: number;
}

export interface GetPathsResponse {
  heap?: HeapSummary;
  rows: PathRow[];
  total_rows: number;
}

export interface GetProbesResponse {
  coverage?: Coverage;
  rows: ProbeRow[];
  total_rows: number;
  tables: ProbeTable[];
  groups: ProbeGroup[];
  total_groups: number;
}

export interface GetSessionResponse {
  session?: Session;
}

export interface GetStacksResponse {
  coverage?: Coverage;
  threads: ThreadStack[];
}

export interface GetStallsResponse {
  coverage?: Coverage;
  rows: Episode[];
}

export interface GetTelemetryResponse {
  coverage?: Coverage;
  points: TelemetryPoint[];
}

export interface GetThreadsResponse {
  coverage?: Coverage;
  rows: ThreadRow[];
}

export interface GetTimelineResponse {
  coverage?: Coverage;
  start_time?: number;
  bucket_ns: number;
  buckets: number;
  rows: TimelineRow[];
  functions: StackFrame[];
}

export interface GetTreeResponse {
  coverage?: Coverage;
  rows: TreeRow[];
  total_rows: number;
  cpu_unknown: boolean;
}

export interface GridRow {
  name: string;
  module: string;
  file: string;
  line: number;
  self_ns: number;
  total_ns: number;
  self_samples: number;
  total_samples: number;
  calls?: number;
  kind: FrameKind;
  opaque: boolean;
  dropped: boolean;
}

export interface HeapDiffRow {
  name: string;
  module: string;
  old_count: number;
  new_count: number;
  old_bytes: number;
  new_bytes: number;
}

export interface HeapNode {
  id: number;
  kind: HeapNodeKind;
  class_name: string;
  class_module: string;
  name: string;
  address: number;
  shallow_bytes: number;
  retained_bytes: number;
  retained_objects: number;
  estimated: boolean;
}

export interface HeapPath {
  text: string;
  steps: HeapStep[];
  omitted_steps: number;
}

export interface HeapStep {
  edge: HeapEdgeKind;
  label: string;
  node?: HeapNode;
}

export interface HeapSummary {
  process?: Process;
  time?: number;
  pause_ns: number;
  attempts: number;
  objects: number;
  references: number;
  heap_bytes: number;
  estimated_bytes: number;
  rss_bytes: number;
  rss_file_bytes: number;
  dict_keys: boolean;
  skipped: Map<string, number>;
}

export interface HostRow {
  name: string;
  processes: number;
  samples: number;
  total_ns: number;
  cpu_ns?: number;
  top_function: string;
  top_module: string;
  top_self_ns: number;
  start_time?: number;
  end_time?: number;
  health?: SamplingHealth;
  problem: string;
}

export interface ListProcessesResponse {
  processes: ProcessEntry[];
}

export interface ListSessionsResponse {
  sessions: Session[];
}

export interface ListSnapshotsResponse {
  snapshots: Snapshot[];
}

export interface ListTriggersResponse {
  triggers: Trigger[];
}

export interface LockWait {
  id: number;
  type: string;
  owner_tid?: number;
  owner_name: string;
  deadlock: boolean;
}

export interface PathRow {
  path?: HeapPath;
  count: number;
  retained_bytes: number;
  contents: ClassRow[];
  also_held_by: string[];
}

export interface ProbeGroup {
  probe: string;
  operation: string;
  subject: string;
  count: number;
  total_ns: number;
  max_ns: number;
  amount?: number;
}

export interface ProbeRow {
  probe: string;
  operation: string;
  subject: string;
  outcome: string;
  start?: number;
  duration_ns: number;
  amount?: number;
  thread: string;
  tid: number;
  pid: number;
  frames: StackFrame[];
  host: string;
}

export interface ProbeStatus {
  name: string;
  mode: ProbeMode;
  active: boolean;
}

export interface ProbeTable {
  probe: string;
  count: number;
  dropped: number;
}

export interface Process {
  pid: number;
  app_name: string;
  command: string[];
  user: string;
  python_version: string;
  python_flavor: string;
  start_time?: number;
  host: string;
  unit: string;
}

export interface ProcessEntry {
  pid: number;
  app_name: string;
  command: string[];
  user: string;
  python_version: string;
  python_flavor: string;
  attachable: boolean;
  problem: string;
  session_id: string;
  recorded_since?: number;
  parent_pid: number;
}

export interface RatePoint {
  time?: number;
  span_ns: number;
  count: number;
  per_second: number;
}

export interface RecordedHost {
  name: string;
  problem: string;
  health?: SamplingHealth;
  other_health: Map<string, SamplingHealth>;
}

export interface RecordingStatus {
  recording: Recording;
  state: RecordingState;
  start_time?: number;
  end_time?: number;
  samples: number;
  settings?: SamplingSettings;
  health?: SamplingHealth;
  failure: string;
  throttled_rate_hz?: number;
  pending_reason: string;
  pending_deadline?: number;
  disabled_by: string;
  lost: Map<string, number>;
  tracing?: TracingSettings;
  alloc?: AllocSettings;
  probes: ProbeStatus[];
  unrecorded_pids: number[];
}

export interface SamplingHealth {
  requested_rate_hz: number;
  achieved_rate_hz: number;
  ticks: number;
  lost_ticks: Map<string, number>;
  failed_reads: Map<string, number>;
  retaken_samples: number;
}

export interface SamplingSettings {
  rate_hz?: number;
  clock: Clock;
  blocking?: boolean;
  duration?: number;
  tasks?: boolean;
}

export interface Session {
  id: string;
  pid: number;
  app_name: string;
  state: SessionState;
  process?: Process;
  start_time?: number;
  end_time?: number;
  end_reason: string;
  recordings: RecordingStatus[];
  options: string[];
  parent_id: string;
  rule: string;
}

export interface SetTriggersResponse {
  triggers: Trigger[];
}

export interface Snapshot {
  id: string;
  name: string;
  status: SnapshotStatus;
  error: string;
  size_bytes: number;
  create_time?: number;
  app_name: string;
  start_time?: number;
  end_time?: number;
  samples: number;
  heap_objects: number;
}

export interface StackFrame {
  function: string;
  file: string;
  line: number;
  module: string;
  source: string;
  kind: FrameKind;
  locals: Variable[];
  opaque: boolean;
}

export interface StartRecordingResponse {
  session?: Session;
}

export interface StateTime {
  state: ThreadState;
  wall_ns: number;
}

export interface StopRecordingResponse {
  session?: Session;
}

export interface Task {
  name: string;
  frames: StackFrame[];
  id: number;
  running: boolean;
  tid: number;
  awaited_by: number[];
  continued: boolean;
}

export interface TelemetryPoint {
  time?: number;
  start_time?: number;
  recorded_ns: number;
  after_gap: boolean;
  mean?: TelemetryValues;
  peak?: TelemetryValues;
}

export interface TelemetryValues {
  cpu_cores?: number;
  user_cores?: number;
  system_cores?: number;
  rss_bytes?: number;
  threads?: number;
  open_files?: number;
  read_bytes_per_second?: number;
  write_bytes_per_second?: number;
  disk_read_bytes_per_second?: number;
  disk_write_bytes_per_second?: number;
  context_switches_per_second?: number;
  minor_faults_per_second?: number;
  major_faults_per_second?: number;
  young_collections_per_second?: number;
  middle_collections_per_second?: number;
  full_collections_per_second?: number;
  gil_holders?: number;
  gil_waiters?: number;
}

export interface ThreadRow {
  name: string;
  tid: number;
  pid: number;
  cpu_ns: number;
  gil_wait_ns: number;
  gil_held_ns: number;
  wall_ns: number;
  samples: number;
  states: StateTime[];
  state: ThreadState;
  live: boolean;
  start_time?: number;
  end_time?: number;
  host: string;
}

export interface ThreadStack {
  tid: number;
  name: string;
  state: ThreadState;
  holds_gil: boolean;
  frames: StackFrame[];
  continued: boolean;
  pid: number;
  host: string;
}

export interface TimelineRow {
  thread?: ThreadRow;
  first_bucket: number;
  states: ThreadState[];
  cumulative_cpu_ns: number[];
  top_functions: number[];
  hot_buckets: number[];
}

export interface TracingSettings {
  mode: TracingMode;
  clock: Clock;
  adaptive?: boolean;
  adaptive_min_calls?: number;
  adaptive_max_average_ns?: number;
  no_inlining?: boolean;
  concrete_classes?: boolean;
  from_main: boolean;
}

export interface TreeRow {
  name: string;
  module: string;
  file: string;
  line: number;
  kind: FrameKind;
  parent: number;
  depth: number;
  self_ns: number;
  total_ns: number;
  self_samples: number;
  total_samples: number;
  self_cpu_ns: number;
  total_cpu_ns: number;
  opaque: boolean;
  calls?: number;
  dropped: boolean;
}

export interface Trigger {
  event: string;
  actions: string[];
  times_fired: number;
  last_fired_time?: number;
  failure: string;
}

export interface Variable {
  name: string;
  value: string;
  argument: boolean;
}

export interface AllocSettingsInput {
  each?: number;
  size_limit?: number;
  count_only?: boolean;
}

export interface AnalyzeSnapshotRequest {
  snapshot_id?: string;
}

export interface AttachRequest {
  pid?: number;
  options?: string[];
  wait?: string;
  shared?: boolean;
  files?: Record<string, string>;
  while_watched?: boolean;
  patience?: string;
}

export interface CaptureRequest {
  session_id?: string;
  memory?: boolean;
  dict_keys?: boolean;
}

export interface ClearRecordingRequest {
  session_id?: string;
  recording?: Recording;
}

export interface DeleteSnapshotsRequest {
  snapshot_ids?: string[];
}

export interface DetachRequest {
  session_id?: string;
  discard?: boolean;
}

export interface DownloadSnapshotRequest {
  snapshot_id?: string;
}

export interface DumpRequest {
  pid?: number;
  blocking?: boolean;
  children?: boolean;
  locals?: boolean;
  tasks?: boolean;
}

export interface ExportRequest {
  source?: string;
  selector?: Selector;
  format?: string;
}

export interface FilterRule {
  include?: boolean;
  patterns?: string;
}

export interface GetAllocationsRequest {
  source?: string;
  selector?: Selector;
  limit?: number;
  breakdown?: Breakdown;
  grouping?: Grouping;
}

export interface GetCallersRequest {
  source?: string;
  selector?: Selector;
  function?: string;
}

export interface GetClassesRequest {
  source?: string;
  limit?: number;
}

export interface GetDiffRequest {
  old_source?: string;
  old_selector?: Selector;
  new_source?: string;
  new_selector?: Selector;
  limit?: number;
}

export interface GetDominatorsRequest {
  source?: string;
  node_id?: number;
  limit?: number;
  depth?: number;
}

export interface GetExceptionsRequest {
  source?: string;
  selector?: Selector;
  limit?: number;
  stacks?: boolean;
  buckets?: number;
}

export interface GetFrozenRequest {
  source?: string;
  selector?: Selector;
}

export interface GetGridRequest {
  source?: string;
  selector?: Selector;
  limit?: number;
}

export interface GetHeapDiffRequest {
  old_source?: string;
  new_source?: string;
  limit?: number;
}

export interface GetHostsRequest {
  source?: string;
  selector?: Selector;
}

export interface GetLinesRequest {
  source?: string;
  selector?: Selector;
  function?: string;
  limit?: number;
}

export interface GetPathsRequest {
  source?: string;
  class_name?: string;
  object?: string;
  limit?: number;
}

export interface GetProbesRequest {
  source?: string;
  selector?: Selector;
  limit?: number;
  probes?: string[];
  order?: ProbeOrder;
  stacks?: boolean;
  subject?: string;
}

export interface GetSessionRequest {
  session_id?: string;
}

export interface GetStacksRequest {
  source?: string;
  selector?: Selector;
  time?: TimePoint;
}

export interface GetStallsRequest {
  source?: string;
  selector?: Selector;
}

export interface GetTelemetryRequest {
  source?: string;
  selector?: Selector;
  limit?: number;
}

export interface GetThreadsRequest {
  source?: string;
  selector?: Selector;
}

export interface GetTimelineRequest {
  source?: string;
  selector?: Selector;
  buckets?: number;
}

export interface GetTreeRequest {
  source?: string;
  selector?: Selector;
  limit?: number;
  grouping?: Grouping;
}

export interface ListProcessesRequest {
  parent_pid?: number;
}

export interface ListSessionsRequest {
}

export interface ListSnapshotsRequest {
}

export interface ListTriggersRequest {
  session_id?: string;
}

export interface ProbeRule {
  pattern?: string;
  mode?: ProbeMode;
}

export interface ProbeSettings {
  rules?: ProbeRule[];
}

export interface SamplingSettingsInput {
  rate_hz?: number;
  clock?: Clock;
  blocking?: boolean;
  duration?: string;
  tasks?: boolean;
}

export interface Selector {
  clock?: Clock;
  start?: TimePoint;
  end?: TimePoint;
  threads?: string[];
  states?: ThreadState[];
  no_idle?: boolean;
  data?: Recording;
  functions?: string[];
  live?: boolean;
  filters?: FilterRule[];
  unfiltered?: boolean;
  measure?: Measure;
  hosts?: string[];
}

export interface SetTriggersRequest {
  session_id?: string;
  text?: string;
  name?: string;
}

export interface StartRecordingRequest {
  session_id?: string;
  recording?: Recording;
  sampling?: SamplingSettingsInput;
  tracing?: TracingSettingsInput;
  alloc?: AllocSettingsInput;
  probes?: ProbeSettings;
  duration?: string;
}

export interface StopRecordingRequest {
  session_id?: string;
  recording?: Recording;
}

export interface TimePoint {
  time?: string;
  after_start?: string;
  before_end?: string;
}

export interface TracingSettingsInput {
  mode?: TracingMode;
  clock?: Clock;
  adaptive?: boolean;
  adaptive_min_calls?: number;
  adaptive_max_average_ns?: number;
  no_inlining?: boolean;
  concrete_classes?: boolean;
  from_main?: boolean;
}

export interface Rpcs {
  ListProcesses: { request: ListProcessesRequest; reply: ListProcessesResponse };
  Dump: { request: DumpRequest; reply: DumpResponse };
  Attach: { request: AttachRequest; reply: AttachResponse };
  Detach: { request: DetachRequest; reply: DetachResponse };
  ListSessions: { request: ListSessionsRequest; reply: ListSessionsResponse };
  GetSession: { request: GetSessionRequest; reply: GetSessionResponse };
  StartRecording: { request: StartRecordingRequest; reply: StartRecordingResponse };
  StopRecording: { request: StopRecordingRequest; reply: StopRecordingResponse };
  ClearRecording: { request: ClearRecordingRequest; reply: ClearRecordingResponse };
  SetTriggers: { request: SetTriggersRequest; reply: SetTriggersResponse };
  ListTriggers: { request: ListTriggersRequest; reply: ListTriggersResponse };
  Capture: { request: CaptureRequest; reply: CaptureResponse };
  ListSnapshots: { request: ListSnapshotsRequest; reply: ListSnapshotsResponse };
  AnalyzeSnapshot: { request: AnalyzeSnapshotRequest; reply: AnalyzeSnapshotResponse };
  DeleteSnapshots: { request: DeleteSnapshotsRequest; reply: DeleteSnapshotsResponse };
  DownloadSnapshot: { request: DownloadSnapshotRequest; reply: DownloadSnapshotResponse };
  GetGrid: { request: GetGridRequest; reply: GetGridResponse };
  GetTree: { request: GetTreeRequest; reply: GetTreeResponse };
  GetThreads: { request: GetThreadsRequest; reply: GetThreadsResponse };
  GetHosts: { request: GetHostsRequest; reply: GetHostsResponse };
  GetTimeline: { request: GetTimelineRequest; reply: GetTimelineResponse };
  GetStacks: { request: GetStacksRequest; reply: GetStacksResponse };
  GetFrozen: { request: GetFrozenRequest; reply: GetFrozenResponse };
  GetStalls: { request: GetStallsRequest; reply: GetStallsResponse };
  GetTelemetry: { request: GetTelemetryRequest; reply: GetTelemetryResponse };
  GetCallers: { request: GetCallersRequest; reply: GetCallersResponse };
  GetLines: { request: GetLinesRequest; reply: GetLinesResponse };
  GetDiff: { request: GetDiffRequest; reply: GetDiffResponse };
  GetAllocations: { request: GetAllocationsRequest; reply: GetAllocationsResponse };
  GetExceptions: { request: GetExceptionsRequest; reply: GetExceptionsResponse };
  GetProbes: { request: GetProbesRequest; reply: GetProbesResponse };
  GetClasses: { request: GetClassesRequest; reply: GetClassesResponse };
  GetDominators: { request: GetDominatorsRequest; reply: GetDominatorsResponse };
  GetPaths: { request: GetPathsRequest; reply: GetPathsResponse };
  GetHeapDiff: { request: GetHeapDiffRequest; reply: GetHeapDiffResponse };
  Export: { request: ExportRequest; reply: ExportResponse };
}
