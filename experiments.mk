# The experiments behind docs/paper.md and docs/failures.md. Each is one sweep, which leaves its runs
# under runs/ and puts its table and plot into docs/. JOBS simulations run at a time.
JOBS ?= 1
MERGE_SIZES ?= 100,1000,10000
PLANETLAB ?= $(wildcard $(PROOFBOX_DATA)/netlatency/PlanetLabData_1)

PAPER := paper-routes paper-largest paper-rare paper-tables paper-replicas paper-repair
ANSWERS := answers-honest answers-liars answers-size answers-length
.PHONY: paper answers picture $(PAPER) $(ANSWERS)

paper: $(PAPER)
answers: $(ANSWERS)
$(PAPER) $(ANSWERS) picture: build

SWEEP = rm -rf runs/$@ && $(PROOFBOX) run --out runs/$@ --jobs $(JOBS)
PLOT = cp runs/$@/sweep.svg docs/pictures/$@.svg

# table puts a sweep's table between its two marks in a page. A row with a cell *paper* is kept.
table = awk -v mark='<!-- $@ -->' -v table=runs/$@/sweep.md ' \
	$$0 == mark && inside { while ((getline row < table) > 0) { print row; if (row ~ /^\| ---/) printf "%s", kept }; print "" } \
	$$0 == mark { inside = !inside; print; if (inside) print ""; next } \
	!inside { print } \
	inside && /\| \*paper\* \|/ { kept = kept $$0 "\n" }' $(1) > runs/$@/page.md && cp runs/$@/page.md $(1)

OPTION := group.ring.options
MAINTAINED := false
paper-repair: MAINTAINED := true
AS_PUBLISHED = $(OPTION).slot_size=1; $(OPTION).routing=deterministic; $(OPTION).proximity=model; $(OPTION).maintenance=$(MAINTAINED)
VARIANTS = --variant 'one entry: $(AS_PUBLISHED)' $(BY_DEFAULT)
BY_DEFAULT = --variant default --variant 'internet: network.model=internet' \
	$(if $(PLANETLAB),--variant 'PlanetLab: network.model=file; network.file=$(abspath $(PLANETLAB))',$(warning PlanetLab is left out: set PLANETLAB to its matrix))

paper-routes:
	$(SWEEP) topologies/paper/routes.toml --vary group.ring.count=300,1000,3000 $(VARIANTS) \
		--metrics routes.hops_mean,routes.stretch,join.join_messages_mean
	$(call table,docs/paper.md) && $(PLOT)

paper-largest:
	$(SWEEP) topologies/paper-hops.toml --variant 'three entries' --metrics 2.hops_3,2.hops_4,2.hops_5,2.hops_6,2.hops_mean,2.stretch
	$(call table,docs/paper.md)

paper-rare:
	$(SWEEP) topologies/paper/routes.toml --set step.routes.keys=random --vary $(OPTION).leaf_set=16,32 $(VARIANTS) --metrics routes.rare_routes
	$(call table,docs/paper.md)

paper-tables:
	$(SWEEP) topologies/paper/tables.toml $(foreach join,row path,--variant 'one entry, join $(join): $(AS_PUBLISHED); $(OPTION).join=$(join)') $(VARIANTS) \
		--metrics tables.suboptimal_0,tables.suboptimal_1,tables.suboptimal_2,tables.missing_2
	$(call table,docs/paper.md)

paper-replicas:
	$(SWEEP) topologies/paper/replicas.toml $(VARIANTS) --metrics plain.nearest,plain.nearest_two,steered.nearest,steered.nearest_two
	$(call table,docs/paper.md)

paper-repair:
	$(SWEEP) topologies/paper/repair.toml $(VARIANTS) \
		--metrics before.hops_mean,broken.hops_mean,repaired.hops_mean,broken.repair_rpcs_total,repaired.repair_rpcs_total
	$(call table,docs/paper.md)

ROUTINGS := --vary $(OPTION).routing=deterministic,randomised,secure
REJOINS := --variant 'multicast: $(OPTION).rejoin=["multicast"]' --variant 'remembered: $(OPTION).rejoin=["remembered"]' --variant both

answers-honest:
	$(SWEEP) topologies/answers/liars.toml --set step.liars.behaviour=delay $(ROUTINGS) \
		--metrics honest.success,honest.messages_mean,honest.stretch,honest.latency_p90_ms,attacked.latency_p90_ms
	$(call table,docs/failures.md)

answers-liars:
	$(SWEEP) topologies/answers/liars.toml --vary step.liars.nodes=10%,20%,30%,40% $(ROUTINGS) \
		--vary step.liars.behaviour=drop,misroute,delay,impersonate,poison,collude --metrics attacked.success,attacked.messages_mean
	$(call table,docs/failures.md)

answers-size:
	$(SWEEP) topologies/answers/merge.toml --set $(OPTION).proximity=model --vary group.ring.count=$(MERGE_SIZES) $(REJOINS) --metrics merge.seconds
	$(call table,docs/failures.md)

answers-length:
	$(SWEEP) topologies/answers/merge.toml --vary step.apart.for=1m,10m,60m $(REJOINS) --seeds 3 --metrics merge.seconds,apart.messages_per_node_s
	$(call table,docs/failures.md)

# The README's picture, from the demo in containers. It needs Chromium.
picture:
	rm -rf runs/$@ && $(PROOFBOX) demo --runtime docker --watch=false --out runs/$@
	go run ./tests/browser/picture runs/$@/report.html docs/pictures/healing.png form two_owners one_owner
